from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from citewell import v1 as pb
from citewell._reports.json_form import as_dict
from citewell.errors import InvalidArgument
from citewell.gateway.api.http import mapping
from citewell.gateway.api.http.settings import HttpSettings


@pytest.mark.parametrize(("name", "value"), [("ORIGINS", "*"), ("ORIGINS", "localhost:3000"), ("HOSTS", "http://a.b")])
def test_a_setting_that_could_never_match_is_refused(monkeypatch, name, value):
    monkeypatch.setenv(f"CITEWELL_HTTP_ALLOWED_{name}", value)
    with pytest.raises(InvalidArgument, match=f"CITEWELL_HTTP_ALLOWED_{name}"):
        HttpSettings.load()


def test_a_file_is_base64_or_refused():
    assert mapping.filled(pb.GenerateTemplateRequest(), {"content": "IyBD\r\nYXVzZXM=\r\n"}).content == b"# Causes"
    with pytest.raises(InvalidArgument, match="content must be base64"):
        mapping.filled(pb.GenerateTemplateRequest(), {"content": "# Tide"})


@pytest.mark.parametrize("word", ["new_task", "new-task", "New-Task", "REFINE_ACTION_NEW_TASK"])
def test_a_choice_may_be_spelled_as_on_the_command_line(word):
    assert mapping.filled(pb.RefineRequest(), {"action": word}).action == pb.REFINE_ACTION_NEW_TASK


def test_a_suffix_names_no_other_kind_of_choice():
    with pytest.raises(InvalidArgument, match="report_format must be one of: technical, academic"):
        mapping.filled(pb.RunRequest(), {"report_format": "md"})


_NAMES = st.sampled_from([field.name for kind in (pb.RunRequest, pb.Scope) for field in kind.DESCRIPTOR.fields])
_SCALARS = st.none() | st.booleans() | st.integers() | st.floats(-1e30, 1e30) | st.text(max_size=8)
_VALUES = st.recursive(_SCALARS, lambda inner: st.lists(inner, max_size=2) | st.dictionaries(_NAMES, inner, max_size=2))


@given(_NAMES, _VALUES)
def test_any_json_is_refused_or_survives_a_round_trip(name, value):
    with suppress(InvalidArgument):
        request = mapping.filled(pb.RunRequest(), {name: value})
        assert mapping.filled(pb.RunRequest(), as_dict(request)) == request
