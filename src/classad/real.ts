// A real number. Integers are plain numbers, so 2.0 needs a box to be told from 2.

export class Real {
  constructor(readonly value: number) {}
}
