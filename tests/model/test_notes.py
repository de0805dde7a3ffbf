import ast
import pickle
import zlib
from pathlib import Path

import msgspec
import numpy as np

import doa_sbl as ds
from doa_sbl.files.batch.parts import Part, PartStore
from doa_sbl.gui.panels.banner import Banner
from doa_sbl.gui.panels.readouts import Notes
from doa_sbl.gui.panels.settings_form import as_label
from doa_sbl.model.notes import CLIPPING, NoteKind, worded
from doa_sbl.model.results import Results, Tally, add_tally
from doa_sbl.model.settings import as_flag

POOR = NoteKind("Explains {share:.0%}. Try `elevation=0:90`, `dc=keep` or `n_sources`.")


def tally_of(*blocks):
    tally = Tally()
    for notes in blocks:
        tally.add(Results({"frame": np.empty(0)}, 1, notes=notes))
    return tally


def test_each_front_end_words_the_settings_for_itself():
    note = POOR(share=0.4)
    assert note == 'Explains 40%. Try `elevation=(0, 90)`, `dc="keep"` or `n_sources`.'
    assert worded(note, as_flag) == "Explains 40%. Try --elevation 0:90, --dc keep or --sources."
    assert worded(note, as_label).endswith("“Elevation (°)” set to 0:90, “DC offset” set to keep or “Sources”.")


def test_a_users_text_stays_text():
    assert worded(NoteKind("Read {name}.")(name="`dc` {x}"), as_flag) == "Read `dc` {x}."
    assert list(tally_of(("`dc` {x}",)).notes) == ["`dc` {x}"]


def test_a_run_tells_a_kind_once_but_each_channel():
    tally = tally_of((POOR(share=0.4), CLIPPING(channel=1)), (POOR(share=0.5), CLIPPING(channel=2), "Plain."))
    add_tally(tally, tally_of((POOR(share=0.6), CLIPPING(channel=2), "Plain.")))
    assert list(tally.notes) == [POOR(share=0.4), CLIPPING(channel=1), CLIPPING(channel=2), "Plain."]


def test_the_window_shows_the_latest_of_a_kind_without_flags(qtbot):
    panel = Notes()
    qtbot.addWidget(panel)
    for share in (0.4, 0.5):
        panel.show_notes([POOR(share=share)])
    assert panel.toPlainText() == f"• {worded(POOR(share=0.5), as_label)}"


def test_an_error_in_the_window_names_settings_by_their_labels(qtbot):
    banner = Banner()
    qtbot.addWidget(banner)
    banner.tell("Cannot read a--array.npy. Give --sample-rate, or --iq.")
    assert banner.label.text() == "Cannot read a--array.npy. Give “Sample rate (Hz)”, or “I and Q”."


def test_notes_keep_their_kind_through_pickling_and_batch_parts(tmp_path):
    note = POOR(share=np.float64(0.4))
    PartStore(tmp_path).save("a", Part(0, tally=tally_of((note, "Plain."))))
    stored, plain = PartStore(tmp_path).load("a", 0).tally.notes
    assert plain == "Plain."
    for copy in (stored, pickle.loads(pickle.dumps(note))):
        assert (copy, copy.kind, copy.values) == (note, POOR, {"share": 0.4})


def test_a_part_that_stored_its_notes_as_text_opens(tmp_path):
    data = msgspec.msgpack.encode({"start": 0, "tally": {"frames": 2, "notes": {"Add --dc keep.": None}}})
    (tmp_path / "a-0").write_bytes(zlib.crc32(data).to_bytes(4) + data)
    assert [worded(note, as_flag) for note in PartStore(tmp_path).load("a", 0).tally.notes] == ["Add --dc keep."]


def test_every_kind_names_only_settings_that_exist_and_no_flags():
    calls = [
        node
        for path in Path(ds.__file__).parent.rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8")))
        if isinstance(node, ast.Call) and getattr(node.func, "id", "") == "NoteKind"
    ]
    templates = [call.args[0].value for call in calls if isinstance(call.args[0], ast.Constant)]
    assert len(templates) > 5
    for template in templates:
        text = worded(NoteKind(template.replace("{", "").replace("}", ""))(), as_label)
        assert "`" not in text and "--" not in text
