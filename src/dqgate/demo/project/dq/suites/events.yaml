# One hour of the shop's events, from one region.
suite_version: "1"

columns:
  event_id: text
  seen_at: timestamp
  session_id: text
  action: text

checks:
  - {name: unique_key, params: {key: event_id}}
  - {name: of_this_hour, type: partition_matches, params: {column: seen_at}}
  - name: session_present
    type: not_null
    description: Visitors who block cookies have no session, but they are few.
    params: {column: session_id}
    tolerance: 5%
  - name: action_known
    type: allowed_values
    severity: WARNING
    params: {column: action, values: [view, search, add_to_cart, checkout]}
