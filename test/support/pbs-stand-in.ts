// A stand-in for the commands of OpenPBS 23.06 and TORQUE 6, as far as Drover uses them, with their known oddities.

export type Attributes = Record<string, string>;

export interface PbsSite {
  flavour: "openpbs" | "torque";
  /** Whether the caller is an operator. */
  privileged: boolean;
  server: Attributes;
  queues: Record<string, Attributes>;
  nodes: Record<string, Attributes>;
  /** Times are seconds since 1970. */
  jobs: Record<string, Attributes>;
  /** Who submits; default: `user`. */
  caller?: string;
}

export function pbsSite(flavour: PbsSite["flavour"], parts: Partial<PbsSite> = {}): PbsSite {
  const history = flavour === "torque" ? { keep_completed: "300" } : { job_history_enable: "True" };
  return {
    flavour,
    privileged: true,
    server: { default_queue: "workq", query_other_jobs: "True", ...history },
    queues: { workq: { queue_type: "Execution", enabled: "True", started: "True" } },
    nodes: { n1: { state: "free" } },
    jobs: {},
    ...parts,
  };
}

const printed = (stdout: string) => ({ status: 0, stdout, stderr: "" });
const complained = (status: number, stderr: string) => ({ status, stdout: "", stderr });
const each = <Value>(map: Record<string, Value>, print: (key: string, value: Value) => string, between = "") =>
  Object.entries(map)
    .map(([key, value]) => print(key, value))
    .join(between);

/** Changes `site` as the command would. */
export function pbsCommand(site: PbsSite, argv: readonly string[], env: NodeJS.ProcessEnv) {
  const line = argv.join(" ");
  if (line === "qstat -Q -f") return printed(wrapped("Queue", site.queues));
  if (line === "qstat -B -f") return printed(wrapped("Server", { head: site.server }));
  const [program, ...names] = argv;
  if (program === "qstart" || program === "qstop") return startOrStop(site, program, names[0]);
  if (program === "qrerun" || program === "qdel") return endJobs(site, program, names);
  if (program === "qsub") return qsub(site, names, env);
  const result = site.flavour === "torque" ? torque(site, argv) : openPbs(site, argv, env);
  return result ?? complained(2, `the stand-in does not know: ${line}\n`);
}

const QSUB_ATTRIBUTES: Attributes = {
  "-N": "Job_Name",
  "-q": "queue",
  "-A": "Account_Name",
  "-m": "Mail_Points",
  "-j": "Join_Path",
};
const RESOURCES = { openpbs: /^(select|place|walltime)$/, torque: /^(nodes|procs|mem|walltime)$/ };

/** Queues the job, and never runs it. */
function qsub(site: PbsSite, argv: readonly string[], env: NodeJS.ProcessEnv) {
  const isTorque = site.flavour === "torque";
  const refused = (cause: string) => complained(170, `qsub: ${isTorque ? `submit error (${cause})` : cause}\n`);
  const job: Attributes = { Job_Owner: `${site.caller ?? "user"}@head`, job_state: "Q", Rerunable: "True" };
  for (const words = [...argv]; words.length > 0; ) {
    const option = words.shift() ?? "";
    const value = isTorque && option === "-n" ? "True" : (words.shift() ?? "");
    const [resource] = value.split("=", 1);
    if (isTorque && option === "-n") job.node_exclusive = value;
    else if (option === "-r") job.Rerunable = value === "n" ? "False" : "True";
    else if (option === "-o") job.Output_Path = `head:${env.PWD}/${value}`;
    else if (option in QSUB_ATTRIBUTES) job[QSUB_ATTRIBUTES[option]] = value;
    else if (option !== "-l") return complained(2, `qsub: invalid option ${option}\n`);
    else if (RESOURCES[site.flavour].test(resource))
      job[`Resource_List.${resource}`] = value.slice(resource.length + 1);
    else return refused(`Unknown resource Resource_List.${resource}`);
  }
  if (!site.queues[job.queue]) return refused("Unknown queue");
  if (site.queues[job.queue].enabled !== "True") return refused("Queue is not enabled");
  const id = `${Math.max(0, ...Object.keys(site.jobs).map((known) => Number.parseInt(known, 10))) + 1}.head`;
  site.jobs[id] = job;
  return printed(`${id}\n`);
}

function startOrStop(site: PbsSite, program: string, name: string) {
  if (!site.privileged) return complained(2, `${program}: Unauthorized Request  ${name}\n`);
  if (!site.queues[name]) return complained(2, `${program}: Unknown queue ${name}\n`);
  site.queues[name].started = program === "qstart" ? "True" : "False";
  return printed("");
}

function endJobs(site: PbsSite, program: string, ids: readonly string[]) {
  const complaints = ids.map((id) => endJob(site, program, id));
  const onlyLastCounts = site.flavour === "torque" && program === "qrerun";
  const failed = onlyLastCounts ? complaints.at(-1) : complaints.some(Boolean);
  const lines = complaints.map((complaint, index) => (complaint ? `${program}: ${complaint} ${ids[index]}\n` : ""));
  return complained(failed ? 170 : 0, lines.join(""));
}

/** Gives the server's complaint, if it has one. */
function endJob(site: PbsSite, program: string, id: string) {
  const isTorque = site.flavour === "torque";
  const job = site.jobs[id];
  if (!job) return isTorque && program === "qdel" ? "nonexistent job id:" : "Unknown Job Id";
  if (job.job_state === "F") return "Job has finished";
  const deletesOwn = program === "qdel" && job.Job_Owner === `${site.caller}@head`;
  if (!site.privileged && !deletesOwn) return "Unauthorized Request ";
  const cannotRerunIn = isTorque ? "HWS" : "QHWSE";
  if ((program === "qdel" ? "EC" : cannotRerunIn).includes(job.job_state)) return "Request invalid for state of job";
  if (program === "qrerun" && job.Rerunable === "False") return "job is not rerunnable";
  const ended = isTorque ? "C" : "F";
  job.job_state = program === "qrerun" ? "Q" : ended;
  return undefined;
}

function wrapped(kind: string, objects: Record<string, Attributes>) {
  const line = (key: string, value: string) => `${`    ${key} = ${value}`.replace(/.{79}(?=.)/g, "$&\n\t")}\n`;
  return each(objects, (name, attributes) => `${kind}: ${name}\n${each(attributes, line)}\n`);
}

/** Gives the server's complaint, if it has one. */
function mark(site: PbsSite, name: string, offline: boolean, note: string) {
  if (!site.privileged) return "Unauthorized Request ";
  const node = site.nodes[name];
  if (!node) return "Unknown node ";
  const others = node.state.split(",").filter((word) => word !== "free" && word !== "offline");
  node.state = (offline ? [...others, "offline"] : others).join() || "free";
  const key = site.flavour === "torque" ? "note" : "comment";
  if (note === "") delete node[key];
  else node[key] = note;
  return undefined;
}

function torque(site: PbsSite, argv: readonly string[]) {
  const line = argv.join(" ");
  if (line === "pbsnodes --version") return complained(0, "Version: 6.1.3\nCommit: 0\n");
  if (line === "pbsnodes -a") {
    const attribute = (key: string, value: string) => `     ${key} = ${value}\n`;
    return printed(each(site.nodes, (name, node) => `${name}\n${each(node, attribute)}\n`));
  }
  if (line === "qstat -f -t -x") {
    const jobs = each(site.jobs, (id, job) => `<Job>${each({ Job_Id: id, ...job }, element)}</Job>`);
    return printed(`<?xml version="1.0"?>\n<Data>${jobs}</Data>\n`);
  }
  if (!/^pbsnodes -[oc] -N /.test(line)) return undefined;
  const [, flag, , note, ...names] = argv;
  const complaints = names.map((name) => {
    const complaint = mark(site, name, flag === "-o", note);
    return complaint ? `Error setting note attribute for ${name} - ${complaint}\n` : "";
  });
  return complained(0, complaints.join(""));
}

function element(key: string, value: string): string {
  const [name, resource] = key.split(".");
  return `<${name}>${resource ? element(resource, value) : value.replaceAll("<", "\x0e")}</${name}>`;
}

function openPbs(site: PbsSite, argv: readonly string[], env: NodeJS.ProcessEnv) {
  const line = argv.join(" ");
  if (line === "pbsnodes --version") return printed("pbs_version = 23.06.06\n");
  if (argv[0] === "qmgr") return qmgr(site, line);
  const isEnded = (id: string) => "FX".includes(site.jobs[id].job_state);
  const [, since] = /^qselect -x -T -s FX -tm\.ge\.(\d{12}\.\d\d)$/.exec(line) ?? [];
  if (since) {
    if (!site.server.job_history_enable)
      return complained(36, "qselect: PBS is not configured to maintain job history\n");
    const time = Date.parse(since.replace(/(....)(..)(..)(..)(..)\.(..)/, "$1-$2-$3T$4:$5:$6Z")) / 1000;
    return printed(each(site.jobs, (id, job) => (isEnded(id) && Number(job.mtime) >= time ? `${id}\n` : "")));
  }

  const [, command, delimiter, ids] = /^(.*) -F dsv -D ([^ ]+) ?(.*)$/.exec(line) ?? [];
  if (command === "pbsnodes -av") {
    const cell = (key: string, value: string) => `${key}=${visible(value)}`;
    return printed(each(site.nodes, (name, node) => `${each({ Name: name, ...node }, cell, delimiter)}\n`));
  }
  const cell = (key: string, value: string) => {
    const text = /^(s|m|obit)time$/.test(key) ? ctime(Number(value), env.TZ) : value;
    return `${key}=${visible(text.replaceAll(delimiter, `\\${delimiter}`).replaceAll("\n", "\\n"))}`;
  };
  const rows = (listed: string[]) =>
    printed(listed.map((id) => `Job Id: ${id}${delimiter}${each(site.jobs[id], cell, delimiter)}\n`).join(""));
  if (command === "qstat -f -t") return rows(Object.keys(site.jobs).filter((id) => site.jobs[id].job_state !== "F"));
  if (command !== "qstat -x -f -E") return undefined;
  const unknown = ids.split(" ").filter((id) => !site.jobs[id]);
  const { stdout } = rows(ids.split(" ").filter((id) => site.jobs[id]));
  const stderr = unknown.map((id) => `qstat: Unknown Job Id ${id}\n`).join("");
  return { status: unknown.length > 0 ? 153 : 0, stdout, stderr };
}

function qmgr(site: PbsSite, line: string) {
  const [, names, sign, comment] =
    /^qmgr -c set node (\S+) state ([+-])= offline, comment = "([^"&]*)"$/.exec(line) ?? [];
  if (!names) return complained(1, "qmgr: Syntax error\n");
  for (const name of names.split(",")) {
    const complaint = mark(site, name, sign === "+", comment);
    if (complaint) return complained(159, `qmgr obj=${name} svr=default: ${complaint}\n`);
  }
  return printed("");
}

function visible(text: string) {
  const show = (char: string) =>
    char < " " && !"\n\t".includes(char) ? `^${String.fromCharCode(char.charCodeAt(0) + 64)}` : char;
  return [...text].map(show).join("");
}

/** The site is two hours east of Greenwich, unless the caller says otherwise. */
function ctime(seconds: number, zone: string | undefined) {
  const local = new Date((seconds + (zone === "UTC0" ? 0 : 7200)) * 1000);
  const [weekday, day, month, year, time] = local.toUTCString().split(/,? /);
  return `${weekday} ${month} ${day.replace(/^0/, " ")} ${time} ${year}`;
}
