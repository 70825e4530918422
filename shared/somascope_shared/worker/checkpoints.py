"""What a long job saves on its way, so that a second attempt need not start from nothing."""

from collections.abc import Iterator, MutableMapping

from sqlalchemy import delete, select

from somascope_shared.backend import Backend
from somascope_shared.jobs.submission import staging
from somascope_shared.tables.jobs import JobCheckpoint


class Checkpoints(MutableMapping[str, bytes]):
    def __init__(self, backend: Backend, project: str, job_id: str) -> None:
        self._backend, self._project, self._job_id = backend, project, job_id

    def __getitem__(self, name: str) -> bytes:
        with self._backend.db.read() as session:
            checkpoint = session.get(JobCheckpoint, (self._job_id, name))
        if checkpoint is None:
            raise KeyError(name)
        return self._backend.files.read(checkpoint.file_id)

    def __setitem__(self, name: str, content: bytes) -> None:
        with staging(self._backend) as staged:
            staged.append(file := self._backend.files.put(self._project, content))
            with self._backend.db.write() as session:
                session.add(file)
                session.flush()
                session.merge(JobCheckpoint(job_id=self._job_id, name=name, file_id=file.id))

    def __delitem__(self, name: str) -> None:
        with self._backend.erasing() as session:
            session.execute(delete(JobCheckpoint).filter_by(job_id=self._job_id, name=name))

    def __iter__(self) -> Iterator[str]:
        with self._backend.db.read() as session:
            names = select(JobCheckpoint.name).filter_by(job_id=self._job_id)
            return iter(session.scalars(names).all())

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def clear(self) -> None:
        if self:
            with self._backend.erasing() as session:
                session.execute(delete(JobCheckpoint).filter_by(job_id=self._job_id))
