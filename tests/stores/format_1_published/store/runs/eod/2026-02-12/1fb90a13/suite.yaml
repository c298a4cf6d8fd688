{
  "suite_version": "1",
  "checks": [
    {
      "name": "close_positive",
      "type": "close_positive",
      "params": {}
    }
  ]
}