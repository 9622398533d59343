// A node's verification jobs: the figures of the latest beside what is usual, and beside the runs before it.

import type { VNode } from "preact";
import type { Figure, TestResult, VerificationAnswer, VerificationRun } from "../../../src/contracts/verification.ts";
import { Confirmation, DialogButton } from "../../components/action.tsx";
import { Panel, Table } from "../../components/panel.tsx";
import { Badge } from "../../components/status.tsx";
import { RUN_STATUS, useVerificationRuns, VerificationRuns } from "../../components/verification-runs.tsx";
import { type Outcome, summarise } from "../../data/actions.ts";
import { request } from "../../data/api.ts";
import { formatNumber, NO_VALUE } from "../../data/format.ts";

const BASES = { past: "its past", peers: "its peers" };

export function Verification({ node: { name } }: { node: { name: string } }): VNode | null {
  const runs = useVerificationRuns(name);
  if (runs.length === 0) return null;
  const [latest, ...earlier] = runs.filter(({ tests }) => tests.length > 0);
  return (
    <Panel title="Verification jobs" tools={<ForgetPast node={name} />}>
      {latest && (
        <Table columns={["Test", "Result", "Figure", "Latest", "Usual", "Passes", "Earlier, newest first"]}>
          {latest.tests.map((test) => (
            <TestRows key={test.name} test={test} earlier={earlier} />
          ))}
        </Table>
      )}
      <VerificationRuns runs={runs} hideNode />
    </Panel>
  );
}

function TestRows({ test, earlier }: { test: TestResult; earlier: readonly VerificationRun[] }): VNode {
  const result = <Badge status={RUN_STATUS[test.status]} word={test.status} />;
  if (test.figures.length === 0) {
    return (
      <tr>
        <td>{test.name}</td>
        <td>{result}</td>
        <td colSpan={5} class="wraps muted">
          {test.message}
        </td>
      </tr>
    );
  }
  const pastFigures = earlier.flatMap(({ tests }) => tests.find(({ name }) => name === test.name)?.figures ?? []);
  return (
    <>
      {test.figures.map((figure, index) => {
        const past = pastFigures.filter(({ name }) => name === figure.name).map(({ value }) => formatNumber(value));
        return (
          <tr key={figure.name}>
            <td>{index === 0 && test.name}</td>
            <td>{index === 0 && result}</td>
            <td>{figure.name}</td>
            <td class={figure.ok ? undefined : "alarm"}>
              {formatNumber(figure.value)} {figure.unit}
            </td>
            <td>{usualOf(figure)}</td>
            <td>{rangeOf(figure)}</td>
            <td class="muted">{past.join(" · ") || NO_VALUE}</td>
          </tr>
        );
      })}
    </>
  );
}

function usualOf({ value, usual, basis }: Figure): string {
  if (usual === null || basis === null) return NO_VALUE;
  const share = usual > 0 ? ` (now ${Math.round((100 * value) / usual)}%)` : "";
  return `${formatNumber(usual)} by ${BASES[basis]}${share}`;
}

function rangeOf({ min, max }: Figure): string {
  const bounds = [min !== null && `from ${formatNumber(min)}`, max !== null && `up to ${formatNumber(max)}`];
  return bounds.filter(Boolean).join(" ") || NO_VALUE;
}

async function ask(path: string, node: string): Promise<Outcome> {
  return summarise(await request<VerificationAnswer[]>(path, "POST", { nodes: node }));
}

export function RunVerification({ node }: { node: string }): VNode {
  return (
    <DialogButton label="Run verification job">
      <Confirmation title={`Run the verification job of ${node}`} act={() => ask("/verifications", node)}>
        <p>
          It loads the node's CPUs, memory and disk, so the node must be idle. Other jobs are kept off it meanwhile.
        </p>
      </Confirmation>
    </DialogButton>
  );
}

function ForgetPast({ node }: { node: string }): VNode {
  return (
    <DialogButton label="Forget past figures">
      <Confirmation title={`Forget the past figures of ${node}`} act={() => ask("/verifications/reset", node)}>
        <p>For a node whose hardware has changed. Its next run that passes starts a new past.</p>
      </Confirmation>
    </DialogButton>
  );
}
