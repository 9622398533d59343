// A check whose results an external plugin gives, as messages of the type `check.ID`.

import { InputError } from "../../base/errors.ts";
import { type CheckKind, checkKind } from "../check-kind.ts";

export const pluginCheck: CheckKind = checkKind(
  "plugin",
  () => ({}),
  ({ id, every }) => {
    if (every !== undefined) throw new InputError("a plugin's check runs when the plugin does; set plugins.NAME.every");
    if (id !== id.toLowerCase()) throw new InputError("the id of a plugin's check is in lower case");
    return {
      pluginCheck: id,
      start({ verdicts }, control) {
        control.onClose(verdicts.watch(id, () => control.wake()));
        return () => verdicts.verdictOf(id);
      },
    };
  },
);
