# SEC filings: one row per filer and document.
suite_version: "2026-12-25"

columns:
  cik: text  # so that its leading zeros stay
  form_type: {type: text, from: [form_type, form]}
  filing_date: {type: date, from: [filing_date, date_filed, filed_at, filling_date, filed]}
  # Sources give one of these two, or both.
  document_url:
    type: text
    from: [document_url, url, final_link, link, file_name, primary_document]
    optional: true
  accession_no: {type: text, from: [accession_no, accession_number, accession], optional: true}
  parse_failed: boolean

checks:
  - name: schema_required_columns
    params: {required: [cik, form_type, filing_date, [document_url, accession_no]]}
  - {name: cik_present, type: not_null, params: {column: cik}}
  - {name: form_type_present, type: not_null, params: {column: form_type}}
  - {name: filing_date_present, type: not_null, params: {column: filing_date}}
  - {name: not_in_future, params: {column: filing_date}}

  - name: document_present
    type: condition
    severity: WARNING
    dimension: completeness
    params: {sql: document_url IS NOT NULL OR accession_no IS NOT NULL}
  - {name: cik_valid, type: pattern, severity: WARNING, params: {column: cik, format: cik}}
  # A filer sends many forms of one type on one day, so the document is part of the key.
  - name: duplicate_filings
    type: unique_key
    severity: WARNING
    params: {key: [cik, filing_date, form_type, accession_no, document_url]}
  - name: parse_failed_share
    type: condition
    severity: WARNING
    dimension: validity
    params: {sql: parse_failed IS NOT TRUE}
    tolerance: 2%
    critical_above: 20%
    if_present: true
