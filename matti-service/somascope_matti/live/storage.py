"""A session's frames in the record: writing chunks, and reading them back as one timeline."""

import tempfile
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import insert, select, update
from sqlalchemy.orm import Session

from somascope_matti.analysis.recording import Series
from somascope_matti.bodies import Records
from somascope_matti.clock import Clock
from somascope_matti.exports.export import Export
from somascope_matti.live.profiles import ASSUMED_EXPONENT, record_type, sensor_of
from somascope_matti.schemas.devices import Profile
from somascope_matti.schemas.sessions import AnalysisRequest
from somascope_matti.sensor import Cells
from somascope_shared.errors import Conflict, Refusal
from somascope_shared.tables.matti import MatChunk, MatDevice, MatSession

LONGEST_SESSION = timedelta(hours=4)  # one that is forgotten must not fill the disk
RESTART_PAUSE_S = 3.0  # stands for the unknown time that a mat took to restart


@dataclass(frozen=True)
class Chunk:
    session_id: str
    count: int
    times: bytes
    cells: bytes

    @classmethod
    def pack(cls, session_id: str, records: Records) -> Self:
        # Sensor noise has no repeats to find, and coding runs alone is several times faster.
        packer = zlib.compressobj(1, strategy=zlib.Z_RLE)
        cells = packer.compress(records["cells"].tobytes()) + packer.flush()
        return cls(session_id, len(records), records["t"].tobytes(), cells)


def add_chunks(db: Session, chunks: Sequence[Chunk]) -> None:
    """Store the chunks of every session that has not been erased meanwhile."""
    for session_id in {chunk.session_id for chunk in chunks}:
        own = [chunk for chunk in chunks if chunk.session_id == session_id]
        count = MatSession.frames + sum(chunk.count for chunk in own)
        counted = update(MatSession).filter_by(id=session_id).values(frames=count)
        if db.connection().execute(counted).rowcount:
            rows = [{"session_id": session_id, "times": x.times, "cells": x.cells} for x in own]
            db.connection().execute(insert(MatChunk), rows)


def open_session_of(db: Session, device_id: str) -> MatSession | None:
    return db.scalar(select(MatSession).filter_by(device_id=device_id, stopped_at=None))


def admit_analysis(db: Session, project: str, request: AnalysisRequest) -> list[str]:
    session = MatSession.find(db, project, request.session_id)
    if session.stopped_at is None:
        raise Conflict("still_recording", "This session is still recording. Stop it first.")
    return [session.id]


def keep_measures(db: Session, session_id: str, measures: dict[str, Any]) -> None:
    db.execute(update(MatSession).filter_by(id=session_id).values(measures=measures))


@dataclass(frozen=True)
class StoredSession:
    """A session's frames in order of time, each once, whatever order they arrived in."""

    profile: Profile
    times_s: Series
    chunk_ids: NDArray[np.int64]
    """For each frame, its chunk."""
    places: NDArray[np.int64]
    """For each frame, its place in that chunk."""

    @classmethod
    def open(cls, db: Session, project: str, session_id: str) -> Self:
        session = MatSession.find(db, project, session_id)
        listed = select(MatChunk.id, MatChunk.times).filter_by(session_id=session_id)
        chunks = {
            key: np.frombuffer(x, "<f8") for key, x in db.execute(listed.order_by(MatChunk.id))
        }
        if not chunks:
            raise Refusal(
                "empty_session", "No frames reached this session. Check the mat's key and address."
            )
        times_s, order = _timeline(list(chunks.values()))
        ids = np.repeat(list(chunks), [len(times) for times in chunks.values()])
        places = np.concatenate([np.arange(len(times)) for times in chunks.values()])
        return cls(_profile(db, session), times_s, ids[order], places[order])

    def frames(self, db: Session, window: slice, into: Cells | None = None) -> Cells:
        cell = record_type(self.profile)["cells"]
        ids, places = self.chunk_ids[window], self.places[window]
        frames = np.empty(len(ids), cell) if into is None else into
        for positions in _grouped(ids):
            packed = db.scalar(select(MatChunk.cells).filter_by(id=int(ids[positions[0]])))
            frames[positions] = np.frombuffer(zlib.decompress(packed or b""), cell)[
                places[positions]
            ]
        return frames

    def export(self, db: Session) -> Export:
        """The whole session, unpacked onto the disk so that its length costs no memory."""
        sensor, cell = sensor_of(self.profile), record_type(self.profile)["cells"]
        with tempfile.TemporaryFile() as file:
            spool = np.memmap(file, cell.base, "w+", shape=(len(self.times_s), *cell.shape))
        return Export(
            format="session",
            frames=self.frames(db, slice(None), np.asarray(spool)),
            times_s=self.times_s,
            pitch_mm=(sensor.row_pitch_mm, sensor.column_pitch_mm),
            mirrored=sensor.mirrored,
            rotation_deg=sensor.rotation_deg,
            full_scale=sensor.full_scale,
            response_exponent=self.profile.response_exponent,
            assumed_exponent=ASSUMED_EXPONENT,
            tare=sensor.tare,
        )


def _profile(db: Session, session: MatSession) -> Profile:
    """The session's own, with what was unknown then filled in from a later calibration."""
    device = db.get(MatDevice, session.device_id) if session.device_id else None
    known = {name: value for name, value in session.profile.items() if value is not None}
    return Profile.model_validate((device.profile if device else {}) | known)


def _timeline(chunks: list[Series]) -> tuple[Series, NDArray[np.int64]]:
    """The session's times from zero, and which of the frames that arrived has each."""
    clock, times = Clock(), np.concatenate(chunks)
    arrivals = (arrival for chunk in chunks for arrival in clock.admit(chunk.tolist()))
    restarts = [index for index, arrival in enumerate(arrivals) if arrival == "restart"]
    elapsed, order, start_s = [], [], 0.0
    for first, run in zip([0, *restarts], np.split(times, restarts), strict=True):
        distinct, chosen = np.unique(run, return_index=True)
        elapsed.append(start_s + (distinct - distinct[0]))
        order.append(first + chosen)
        start_s = elapsed[-1][-1] + RESTART_PAUSE_S
    times_s, kept = np.unique(np.concatenate(elapsed), return_index=True)
    return times_s, np.concatenate(order)[kept]


def _grouped(ids: NDArray[np.int64]) -> Iterator[NDArray[np.int64]]:
    """The positions of each distinct id."""
    order = np.argsort(ids, kind="stable")
    if len(ids):
        yield from np.split(order, np.flatnonzero(np.diff(ids[order])) + 1)
