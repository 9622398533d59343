// `drover site connect` and `disconnect`.

import { DroverError } from "../base/errors.ts";
import { droverHome } from "../base/home.ts";
import { oneLine } from "../base/text.ts";
import { sshLink } from "../jobs/sites/ssh/link.ts";
import { resumeJobs, sshSitesNamed } from "../roles/ssh-sites.ts";
import { type JsonOption, note, print } from "./output.ts";

interface Outcome {
  readonly name: string;
  readonly connected: boolean;
  readonly error: string | null;
}

const CONNECTED = {
  new: "connected",
  kept: "connected already",
  borrowed: "connected already, through your own ControlMaster",
};

export async function connect(names: string[], flags: JsonOption, configFile: string | undefined): Promise<void> {
  const home = droverHome();
  const sites = sshSitesNamed(names, home, configFile);
  const outcomes: Outcome[] = [];
  for (const site of sites) {
    const { name } = site;
    try {
      // A prompt such as "Password:" does not say whose it is.
      const how = await sshLink(site, home).connect(() => note(`${name}: logging in to ${site.ssh}`));
      outcomes.push({ name, connected: true, error: null });
      if (!flags.json) print(`${name}: ${CONNECTED[how]}`);
    } catch (error) {
      if (!(error instanceof DroverError)) throw error;
      outcomes.push({ name, connected: false, error: error.message });
      note(oneLine(`drover: ${error.message}`, 1000));
      process.exitCode = 1;
    }
  }
  if (flags.json) print(JSON.stringify(outcomes, null, 2));
  if (outcomes.some(({ connected }) => connected)) await resumeJobs(home, note);
}

export async function disconnect(names: string[], flags: JsonOption, configFile: string | undefined): Promise<void> {
  const home = droverHome();
  const outcomes: Outcome[] = [];
  for (const site of sshSitesNamed(names, home, configFile)) {
    const wasOpen = await sshLink(site, home).disconnect();
    outcomes.push({ name: site.name, connected: false, error: null });
    if (!flags.json) print(`${site.name}: ${wasOpen ? "disconnected" : "it was not connected"}`);
  }
  if (flags.json) print(JSON.stringify(outcomes, null, 2));
}
