"""One event coding as each program saves it. Nothing here uses the package's own readers.

A coding is a DataFrame of `sequence`, `name`, `text`, `first` and `last`, in frames from 1.
"""

from xml.sax.saxutils import escape, quoteattr

import numpy as np
import pandas as pd


def footage(sequences="a", n_frames=10, fps=10, **columns):
    """Measurements whose times are rounded to milliseconds, as OpenFace's are."""
    frame = np.tile(np.arange(1, n_frames + 1), len(sequences))
    keys = {"sequence": np.repeat(list(sequences), n_frames), "frame": frame}
    return pd.DataFrame(keys).assign(time=((frame - 1) / fps).round(3), feature=0.5, **columns)


def picture(codes, code):
    """A column of codes as text, with a dot where it is not coded."""
    return "".join("." if np.isnan(value) else str(int(value)) for value in codes[code])


def eaf(tiers, media="file:///C:\\My%20videos\\a.mp4", origin=0):
    """`tiers` maps a name, or a name and attributes, to rows of start and end in ms, and text."""
    slots, body = [], []
    for tier, rows in tiers.items():
        name, attributes = (tier, "") if isinstance(tier, str) else tier
        body.append(f'<TIER LINGUISTIC_TYPE_REF="t" TIER_ID={quoteattr(name)} {attributes}>')
        for *times, text in rows:
            value, n = f"<ANNOTATION_VALUE>{escape(text)}</ANNOTATION_VALUE>", len(slots)
            slots += times * 2 if len(times) == 1 else times
            if len(times) == 1:  # the id of the parent annotation
                kind, links = "REF", f'ANNOTATION_REF="a{times[0]}"'
            else:
                kind, links = "ALIGNABLE", f'TIME_SLOT_REF1="ts{n}" TIME_SLOT_REF2="ts{n + 1}"'
            body.append(
                f'<ANNOTATION><{kind}_ANNOTATION ANNOTATION_ID="a{n // 2}" {links}>{value}'
                f"</{kind}_ANNOTATION></ANNOTATION>"
            )
        body.append("</TIER>")
    order = [f'<TIME_SLOT TIME_SLOT_ID="ts{n}" TIME_VALUE="{ms}"/>' for n, ms in enumerate(slots)]
    link = f'<MEDIA_DESCRIPTOR MEDIA_URL="{media}" MIME_TYPE="video/mp4" TIME_ORIGIN="{origin}"/>'
    return "\n".join(
        [
            '<?xml version="1.0" encoding="UTF-8"?>\n<ANNOTATION_DOCUMENT VERSION="3.0">',
            f"<HEADER>{link if media else ''}</HEADER><TIME_ORDER>",
            *order,
            "</TIME_ORDER>",
            *body,
            "</ANNOTATION_DOCUMENT>",
        ]
    )


def clock(seconds):
    return seconds.map(lambda s: f"{s // 3600:02.0f}:{s // 60 % 60:02.0f}:{s % 60:06.3f}")


def save(table, path, **options):
    table.to_csv(path, index=False, float_format="%.3f", **options)


def in_seconds(coding, folder):
    names = {"name": "AU", "text": "intensity", "start": "onset", "end": "offset"}
    save(coding[["sequence", *names]].rename(columns=names), folder / "events.csv")


def in_clock_times(coding, folder):
    table = {"Video": coding["sequence"] + ".mp4", "FACS": coding["name"] + coding["text"]}
    table |= {"Start": clock(coding["start"]), "Stop": clock(coding["end"])}
    save(pd.DataFrame(table), folder / "events.csv", sep=";")


def in_frames(coding, folder):
    names = {
        "name": "Action Units",
        "text": "Intensity",
        "first": "OnsetFrame",
        "last": "Offset Frame",
    }
    save(
        coding[["sequence", *names]].rename(columns=names).assign(apex="?"),
        folder / "events.tsv",
        sep="\t",
    )


def elan_files(coding, folder):
    for number, (sequence, events) in enumerate(coding.groupby("sequence")):
        tiers = {name: [] for name in coding["name"].unique()}
        for event in events.itertuples():
            tiers[event.name].append(
                (round(event.start * 1000), round(event.end * 1000), event.text)
            )
        (folder / f"{number}.eaf").write_text(eaf(tiers, f"file:///D:\\lab\\{sequence}.mov"))


def elan_rows(coding, folder):
    times = [coding["start"], coding["end"], coding["end"] - coding["start"]]
    times = [
        each for time in times for each in (clock(time), time, (time * 1000).round().astype(int))
    ]
    table = pd.concat([coding["name"], coding["name"].str[:0], *times, coding["text"]], axis=1)
    for sequence, rows in table.groupby(coding["sequence"]):
        save(rows, folder / f"{sequence}.txt", sep="\t", header=False)


def elan_columns(coding, folder):
    table = {"Anfangszeit - msec": coding["start"], "Endzeit - msec": coding["end"]}
    table = {name: (time * 1000).round().astype(int) for name, time in table.items()}
    for name in coding["name"].unique():
        table[name] = coding["text"].replace("", "x").where(coding["name"] == name, "")
    save(
        pd.DataFrame(table).assign(Datei=coding["sequence"] + ".eaf"), folder / "all.txt", sep="\t"
    )


def boris_aggregated(coding, folder):
    table = {
        "Observation id": "obs " + coding["sequence"],
        "Time offset (s)": 7.5,
        "Subject": "No focal subject",
        "Behavior": coding["name"],
        "Modifier #1": coding["text"].replace("", "None"),
        "Behavior type": "STATE",
        "Start (s)": coding["start"] + 7.5,
        "Stop (s)": coding["end"] + 7.5,
        "Media file name": "videos/" + coding["sequence"] + ".mp4",
    }
    save(pd.DataFrame(table), folder / "aggregated.tsv", sep="\t")


def edges(coding, start, stop):
    both = [
        coding.assign(time=coding[edge], kind=kind)
        for edge, kind in (("start", start), ("end", stop))
    ]
    return pd.concat(both).sort_values("time", kind="stable")


def boris_tabular(coding, folder):
    for sequence, rows in edges(coding, "START", "STOP").groupby("sequence"):
        table = {"Time": rows["time"] + 2, "Media file path": f"{sequence}.avi", "Subject": ""}
        table |= {"Behavior": rows["name"], "Modifier 1": rows["text"], "Status": rows["kind"]}
        text = pd.DataFrame(table).to_csv(index=False, float_format="%.3f")
        (folder / f"{sequence}.csv").write_text(
            f"Observation id,1\n,\nTime offset (s),2.0\n\n{text}"
        )


def observer_table(coding):
    rows = edges(coding, "State start", "State stop")
    names = {"time": "Time_Relative_sf", "sequence": "Observation", "name": "Behavior"}
    names |= {"text": "Modifier_1", "kind": "Event_Type"}
    return rows[list(names)].rename(columns=names)


def observer_text(coding, folder):
    save(observer_table(coding), folder / "log.txt", sep=";", decimal=",", encoding="utf-16")


def observer_workbook(coding, folder):
    observer_table(coding).to_excel(folder / "log.xlsx", index=False)


FORMATS = [
    *(in_seconds, in_clock_times, in_frames, elan_files, elan_rows, elan_columns),
    *(boris_aggregated, boris_tabular, observer_text, observer_workbook),
]


def write_coding(form, coding, fps, folder):
    """Save a coding into a new folder, with its times rounded to milliseconds."""
    folder.mkdir()
    start, end = ((coding["first"] - 1) / fps).round(3), (coding["last"] / fps).round(3)
    form(coding.assign(start=start, end=end), folder)
    return folder
