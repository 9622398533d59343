// Gives a client what nobody had read when an attempt ended. The runner has left it as the frames that it would send.

import type { Hello } from "../../contracts/console.ts";
import { runnerMessage } from "../../contracts/console.ts";
import {
  decodeMessage,
  decodePiece,
  encodeMessage,
  encodePiece,
  endOf,
  isMessage,
  pieceFrom,
} from "../../contracts/console-frames.ts";
import { FrameSplitter } from "../../runner/console/frame-stream.ts";

export async function* keptOutput(file: AsyncIterable<Buffer>, hello: Hello): AsyncGenerator<Uint8Array> {
  const splitter = new FrameSplitter();
  let wanted = 0;
  let isWelcomed = false;
  for await (const chunk of file) {
    for (const frame of splitter.push(chunk)) {
      if (isMessage(frame)) {
        const message = runnerMessage.parse(decodeMessage(frame));
        if (message.kind === "welcome") wanted = hello.output ?? (hello.recall ? 0 : message.output);
        else if (message.kind === "notice") yield frame;
        continue;
      }
      const piece = pieceFrom(decodePiece(frame), wanted);
      if (endOf(piece) <= wanted) continue;
      if (!isWelcomed) yield encodeMessage({ kind: "welcome", output: piece.offset });
      isWelcomed = true;
      yield encodePiece(piece);
    }
  }
}
