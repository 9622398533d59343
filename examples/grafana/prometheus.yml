# Scrapes a Drover head. First, on the head:
#   drover token create prometheus --role viewer --expires 365d > drover.token
# and copy that file and DROVER_HOME/pki/ca.pem to the folder of this one.
scrape_configs:
  - job_name: drover
    scrape_interval: 30s
    scheme: https
    authorization:
      credentials_file: drover.token
    tls_config:
      ca_file: ca.pem
    static_configs:
      - targets: ["alpha-ctl:7420"]
        # The dashboard tells sites apart by this label. Remote write sets it by itself.
        labels:
          site: alpha
