{
  "suite_version": "1",
  "checks": [
    {
      "name": "total",
      "type": "anomaly",
      "params": {
        "sql": "sum(v)"
      }
    }
  ]
}