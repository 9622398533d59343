# The exit status becomes the check my-plugin, and the performance data become metrics.
summary: Counts the files in a folder, and fails when there are too many.
nagios: [./check_files, "{path}", "{limit}"]
parameters:
  path: { type: text, default: /tmp }
  limit: { type: integer, default: 100000 }
