// A console through the relay of a Slurm site that is reached here, over ssh and through its head, while each link dies.

import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { type Daemon, Lab, labNeeds, type RunOptions } from "./support/lab.ts";
import { expectNothingLeft } from "./support/leftovers.ts";
import { describeWith } from "./support/peers.ts";
import { writeTree } from "./support/scratch.ts";
import { eventually } from "./support/wait.ts";

const SUBMIT_HOST = "alpha-ctl";
const AS_HEAD = ["setpriv", "--reuid=drover", "--regid=drover", "--init-groups", "env", "DROVER_HOME=/srv/head"];

let lab: Lab;
const people: Person[] = [];

/** Someone with a broker of their own. */
class Person {
  readonly options: RunOptions;

  private constructor(
    readonly name: string,
    readonly host: string,
  ) {
    this.options = { user: "labuser", env: { DROVER_HOME: join(lab.share, name) } };
  }

  static async on(host: string, name: string, site: object): Promise<Person> {
    const person = new Person(name, host);
    const input = JSON.stringify({ sites: [{ name: "alpha", ...site }] });
    await lab.sh(host, 'mkdir -m 700 "$DROVER_HOME"; cat >"$DROVER_HOME/drover.yaml"', { ...person.options, input });
    people.push(person);
    return person;
  }

  drover(words: string): Promise<string> {
    return lab.sh(this.host, `${lab.drover.join(" ")} ${words}`, this.options);
  }

  async signalBroker(signal: string): Promise<void> {
    const { pid } = JSON.parse(readFileSync(join(lab.share, this.name, "broker.json"), "utf8"));
    await lab.sh(this.host, `kill -${signal} ${pid}`);
  }
}

/** `drover run`, with a job that numbers the lines that it is sent. */
class Conversation {
  stderr = "";
  private stdout = "";
  private expected = "";
  private lines = 0;
  private readonly child: ChildProcessWithoutNullStreams;
  private readonly closed: Promise<unknown[]>;

  constructor({ host, options }: Person) {
    const script = 'n=0; while read -r line; do n=$((n + 1)); echo "$n $line"; done';
    const run = [...lab.drover, "run", "--", "sh", "-c", script];
    const [program, ...words] = [...lab.prefix(host, options), ...run];
    this.child = spawn(program, words, { cwd: lab.share });
    this.child.stdout.on("data", (chunk) => (this.stdout += chunk));
    this.child.stderr.on("data", (chunk) => (this.stderr += chunk));
    this.closed = once(this.child, "close");
  }

  type(line: string): void {
    this.child.stdin.write(`${line}\n`);
    this.expected += `${++this.lines} ${line}\n`;
  }

  async say(line: string): Promise<void> {
    this.type(line);
    await eventually(() => expect(this.stdout, this.stderr).toBe(this.expected));
  }

  async end(): Promise<void> {
    this.child.stdin.end();
    expect(await this.closed, this.stderr).toEqual([0, null]);
    expect(this.stdout).toBe(this.expected);
  }
}

/** The process that listens on a port of the submit host. */
async function relayAt(port: number): Promise<{ address: string; pid: string; user: string } | undefined> {
  const [, address, pid] = /(\S+):\d+ .*pid=(\d+)/.exec(await lab.sh(SUBMIT_HOST, `ss -Hltnp sport = ${port}`)) ?? [];
  return pid ? { address, pid, user: (await lab.sh(SUBMIT_HOST, `ps -o user= -p ${pid}`)).trim() } : undefined;
}

const direct = (relay: object) => ({ batch: "slurm", node: lab.node, relay });

describeWith(labNeeds(), "the relay", () => {
  let head: Daemon | undefined;

  beforeAll(async () => {
    lab = await Lab.up({ sites: ["alpha"] });
    writeTree(lab.share, {
      "batch.jdl": 'Executable = "/bin/echo"; Arguments = "batch"; StdOutput = "out"; OutputSandbox = "out";',
      "sshd.conf": "HostKey /etc/ssh/host\nAuthorizedKeysFile /etc/ssh/%u.pub\nPidFile none\nMaxSessions 1\n",
    });
  });
  afterAll(() => lab?.down());

  test.concurrent("on the submit host: it is replaced when killed, and outlasts no broker", async () => {
    const person = await Person.on(SUBMIT_HOST, "here", direct({ address: SUBMIT_HOST, ports: 50_001 }));
    const talk = new Conversation(person);
    await talk.say("first");
    const first = await relayAt(50_001);
    expect(first).toMatchObject({ address: "10.77.1.10", user: "labuser" });
    await lab.sh(SUBMIT_HOST, `kill -KILL ${first?.pid}`);
    await talk.say("after the relay's death");

    await person.signalBroker("STOP");
    talk.type("while the broker stands still");
    await eventually(async () => expect(await relayAt(50_001)).toBeUndefined());
    await person.signalBroker("KILL");
    await talk.say("with the next broker");
    await talk.end();
  });

  test.concurrent("over ssh with MaxSessions 1: other jobs go on beside it, and it outlasts a silent cut", async () => {
    const sshd = lab.spawn(SUBMIT_HOST, ["/usr/sbin/sshd", "-D", "-e", "-f", join(lab.share, "sshd.conf")]);
    await sshd.waitFor(/Server listening/);
    const person = await Person.on("ops", "laptop", { ...direct({ ports: 50_002 }), ssh: SUBMIT_HOST });
    const talk = new Conversation(person);
    await talk.say("first");
    await person.signalBroker("KILL");
    await talk.say("with the next broker");
    const relay = await relayAt(50_002);
    expect(relay).toBeDefined();
    await person.drover("job submit batch.jdl --dir beside");
    expect(readFileSync(join(lab.share, "beside/out"), "utf8")).toBe("batch\n");
    expect(await relayAt(50_002)).toEqual(relay);

    await lab.verb("cut", "ops");
    talk.type("into the void");
    await eventually(async () => expect(await relayAt(50_002)).toBeUndefined());
    await eventually(() => expect(talk.stderr).toContain("reconnecting"));
    await lab.verb("heal", "ops");
    await talk.say("after the cut");
    await talk.end();
    expect(sshd.output().match(/Accepted publickey/g)).toHaveLength(1);
  });

  test.concurrent("through a head: it runs as the caller's account, and comes back with the head", async () => {
    const drover = [...AS_HEAD, ...lab.drover].join(" ");
    const settings = {
      interval: "500ms",
      users: { tokens: { visitor: "labuser2" } },
      sites: [{ name: "alpha", batch: "slurm", relay: { ports: 50_003 } }],
    };
    await lab.sh(
      SUBMIT_HOST,
      `useradd --system --user-group drover; install -d -o drover -m 700 /srv/head
      echo 'drover ALL=(root) NOPASSWD: ${lab.packageDir}/libexec/drover-helper' >/etc/sudoers.d/drover
      printf 'JOB_ACCOUNTS=labuser2\\nNODE=${lab.node}\\n' >/etc/drover/helper.conf
      ${drover} init --site alpha --address ${SUBMIT_HOST}; install -m 644 /srv/head/pki/ca.pem ca.pem
      echo '${JSON.stringify(settings)}' >/srv/head/drover.yaml`,
    );
    const startHead = (): Promise<unknown> => {
      head = lab.spawn(SUBMIT_HOST, [...AS_HEAD, ...lab.drover, "head"]);
      return head.waitFor(/head is ready/);
    };
    await startHead();
    await lab.sh(
      SUBMIT_HOST,
      `${drover} token create visitor --role user >token; chown labuser token; chmod 600 token`,
    );
    const files = { ca_file: join(lab.share, "ca.pem"), token_file: join(lab.share, "token") };
    const talk = new Conversation(await Person.on(SUBMIT_HOST, "visitor", { url: "https://alpha-ctl:7420", ...files }));
    await talk.say("first");
    expect(await relayAt(50_003)).toMatchObject({ user: "labuser2" });

    await head?.signal("SIGKILL");
    await eventually(async () => expect(await relayAt(50_003)).toBeUndefined());
    talk.type("without a head");
    await startHead();
    await talk.say("with the next head");
    await talk.end();
  });

  test.concurrent("a node that cannot connect is named; a batch job needs no relay", async () => {
    // Nothing listens on that host.
    const person = await Person.on(SUBMIT_HOST, "walled", direct({ address: "alpha2", ports: 50_004 }));
    await person.drover("job submit batch.jdl --wait");
    expect(await relayAt(50_004)).toBeUndefined();
    const talk = new Conversation(person);
    const reason = /alpha\d cannot connect to port 50004 of alpha-ctl \(alpha2: refused\)/;
    await eventually(() => expect(talk.stderr).toMatch(reason));
    const [{ id }] = JSON.parse(await person.drover("job list --state running,scheduled --json"));
    await person.drover(`job cancel ${id}`);
  });

  test("nothing is left once the brokers have stopped, and one that is idle exits though its relay runs", async () => {
    await expectNothingLeft(lab, { sites: ["alpha"] });
    await Promise.all(people.map((person) => person.drover("broker --stop")));
    const person = await Person.on(SUBMIT_HOST, "idle", direct({ ports: 50_005 }));
    const broker = lab.spawn(SUBMIT_HOST, [...lab.drover, "broker", "--idle", "3s"], person.options);
    await broker.waitFor(/ready/);
    expect(await person.drover("run -- echo hello </dev/null")).toBe("hello\n");
    expect(await broker.exited).toEqual({ status: 0, signal: null });
    await head?.signal("SIGTERM");
    await expectNothingLeft(lab, { sites: ["alpha"], brokerIsGone: true });
  });
});
