head: true
parameters:
  url: "file://{scratch}/answer.json"
  attributes: [CarbonIntensity=data.0.intensity, ScratchHealthy=storage.ok]
tests:
  - name: the monitor's figures become attributes
    files: { answer.json: '{"data": [{"intensity": 120}], "storage": {"ok": true}}' }
    steps:
      - sample
      - expect: { published: custom.attributes, with: { values: { CarbonIntensity: 120, ScratchHealthy: true } } }

  - name: a figure that the monitor lacks does not hold back the others
    files: { answer.json: '{"data": [], "storage": {"ok": false}}' }
    steps:
      - sample
      - expect: { published: custom.attributes, with: { values: { ScratchHealthy: false } } }
