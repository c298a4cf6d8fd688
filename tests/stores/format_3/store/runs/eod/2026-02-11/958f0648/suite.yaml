{
  "suite_version": "1",
  "checks": [
    {
      "name": "close_positive",
      "type": "close_positive",
      "params": {}
    },
    {
      "name": "jump",
      "type": "change_from_previous",
      "params": {
        "key": [
          "symbol"
        ],
        "column": "close",
        "max_change": "200%"
      },
      "severity": "CRITICAL"
    }
  ]
}