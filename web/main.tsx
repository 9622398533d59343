// The dashboard's entry point.

import "uplot/dist/uPlot.min.css";
import "./styles/theme.css";
import "./styles/base.css";
import "./styles/frame.css";
import "./styles/components.css";
import "./styles/overview.css";
import "./styles/node.css";
import "./styles/repair.css";
import "./styles/records.css";
import "./styles/history.css";
import "./styles/sites.css";
import "./styles/probes.css";
import "./styles/jobs.css";
import "./styles/workflow.css";
import { render } from "preact";
import { App } from "./frame/app.tsx";
import { startTheme } from "./frame/theme.ts";

startTheme();
render(<App />, document.body.appendChild(document.createElement("div")));
