{
  "suite_version": "1",
  "checks": [
    {
      "name": "row_count",
      "type": "row_count",
      "params": {
        "min": "1"
      }
    }
  ]
}