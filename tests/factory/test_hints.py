import pytest

from labutils import Factory, LabError


def test_a_bad_item_of_a_list_is_named_by_its_property(synapse):
    recurrence = {
        "frequency": "Week",
        "interval": 1,
        "startTime": "2025-01-01T00:00:00Z",
        "schedule": {"weekDays": ["Mon"]},
    }
    target = {"pipelineReference": {"referenceName": "Load", "type": "PipelineReference"}}
    properties = {
        "type": "ScheduleTrigger",
        "pipelines": [target],
        "typeProperties": {"recurrence": recurrence},
    }
    factory = Factory(synapse)
    factory.define({"name": "Weekly", "properties": properties})
    with pytest.raises(LabError, match="weekDays 'Mon'"):
        factory.validate("Weekly", "trigger")
