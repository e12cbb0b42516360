"""Show how a track file is understood."""

import argparse

from mppi_ros.cli.options import add_json_argument, emit


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "file",
        metavar="FILE",
        help="a track file, or a built-in track: demo, demo_small, skidpad, acceleration",
    )
    parser.add_argument("--report", metavar="PNG", help="save a picture of the track")
    add_json_argument(parser)


def run(args: argparse.Namespace) -> int:
    from mppi_ros.tracks.load import load_track

    track = load_track(args.file)
    ends = "closed" if track.closed else "open"
    title = f"{track.name}: {track.format}, {ends}, {track.length:.1f} m"
    x, y, yaw = track.start
    width = f"{track.min_width:.2f} m" + ("" if track.bounded else " (assumed: set track.width)")
    facts = {
        "least width": width,
        "tightest radius": f"{track.min_radius:.2f} m" if track.min_radius < 1e4 else "",
        "start": f"x {x:.2f} m, y {y:.2f} m, yaw {yaw:.3f} rad",
        "timed": ", ".join(f"{first:.1f} to {last:.1f} m" for first, last in track.timed),
    }
    if len(track.cones):
        facts["cones"] = f"{len(track.cones)} on the boundaries, {len(track.clutter)} ignored"
    speeds = (
        None if track.speeds is None else [float(track.speeds.min()), float(track.speeds.max())]
    )
    if speeds:
        facts["speeds"] = f"{speeds[0]:.1f} to {speeds[1]:.1f} m/s"
    lines = [title, *(f"  {name:16} {text}" for name, text in facts.items() if text)]
    lines += [f"  note: {note}" for note in track.notes]
    if args.report:
        from mppi_ros.sim.report import save_track_picture

        save_track_picture(args.report, track, title)
        lines.append(f"  {'picture':16} {args.report}")
    result = {
        "format": track.format,
        "length": track.length,
        "closed": track.closed,
        "min_width": track.min_width,
        "min_radius": track.min_radius,
        "has_widths": track.bounded,
        "start": track.start,
        "cones": len(track.cones),
        "ignored_cones": len(track.clutter),
        "speed_range": speeds,
        "timed": track.timed,
        "notes": track.notes,
    }
    emit(args, result, "\n".join(lines))
    return 0
