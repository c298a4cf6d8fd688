"""The keys of the Open Data Contract Standard, v3.0 to v3.2. Any other may be a misplaced rule."""

_ANYWHERE = ("id", "description", "tags", "customProperties", "authoritativeDefinitions")
_ELEMENT = (
    *_ANYWHERE,
    *("name", "physicalName", "physicalType", "logicalType", "businessName", "synonyms"),
    *("deprecated", "context", "properties", "relationships", "quality"),
)
OBJECT = (*_ELEMENT, "dataGranularityDescription")
PROPERTY = (
    *_ELEMENT,
    *("primaryKey", "primaryKeyPosition", "required", "unique", "enum", "logicalTypeOptions"),
    *("items", "map", "partitioned", "partitionKeyPosition", "classification", "encryptedName"),
    *("transformSourceObjects", "transformLogic", "transformDescription", "examples"),
    *("criticalDataElement", "semanticType"),
)
RELATIONSHIP = (*_ANYWHERE, "type", "from", "to")
# The names that v3.0 has for the metrics of the standard's library.
OLD_METRIC_NAMES = {
    "nullCheck": "nullValues",
    "duplicateCount": "duplicateValues",
    "validValues": "invalidValues",
}
# Without `valueExt`, which no check takes.
SERVICE_LEVEL = (
    *_ANYWHERE,
    *("property", "value", "unit", "element", "driver", "scheduler", "schedule"),
)
# Without the operators, and the keys of one type of rule.
QUALITY_RULE = (
    *_ANYWHERE,
    *("name", "type", "severity", "dimension", "unit", "method", "businessImpact"),
    *("scheduler", "schedule", "arguments"),
)
