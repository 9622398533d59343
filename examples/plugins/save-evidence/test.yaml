parameters: { folder: "{scratch}", commands: [echo one, echo two] }
tests:
  - name: it saves a report, and says where
    steps:
      - perform: { check: scratch, message: is full }
      - expect: { result: saved the output of 2 of 2 commands }
      - expect: { published: event.evidence.saved, with: { check: scratch }, times: 1 }

  - name: a command that fails does not stop the rest
    parameters: { commands: [no-such-program, echo two] }
    steps:
      - perform
      - expect: { result: 1 of 2 commands }

  - name: only its own old reports are removed
    parameters: { keep: 2 }
    files:
      n1/evidence-20000101T000000.000000Z.txt.gz: ""
      n1/evidence-20000102T000000.000000Z.txt.gz: ""
      n1/notes.txt: mine
    steps:
      - perform
      - expect: { no_file: n1/evidence-20000101T000000.000000Z.txt.gz }
      - expect: { file: n1/evidence-20000102T000000.000000Z.txt.gz }
      - expect: { file: n1/notes.txt, text: mine }
