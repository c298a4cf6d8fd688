# One day of the shop's orders. `hold_rows` in dqgate.yaml keeps back rows that break these rules.
suite_version: "1"

columns:
  order_id: text
  date: date
  email: {type: text, sensitive: true}  # Reports and the review site show *** in its place.
  quantity: integer
  amount: number

checks:
  - {name: unique_key, params: {key: order_id}}
  - {name: partition_matches, params: {column: date}}
  - name: email_valid
    type: pattern
    description: The invoice is sent to this address.
    params: {column: email, format: email}
  - {name: currency_valid, type: pattern, params: {column: currency, format: currency}}
  - name: positive
    type: range
    description: Refunds come in a file of their own.
    each_column: [quantity, amount]
    params: {above: 0}
