{
  "suite_version": "1",
  "checks": [
    {
      "name": "unique_key",
      "type": "unique_key",
      "params": {
        "key": [
          "id"
        ]
      }
    }
  ]
}