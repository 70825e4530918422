from somascope_shared import logs
from somascope_shared.backend import get_backend
from somascope_shared.worker.rq_worker import Worker

logs.configure("worker", get_backend().settings.log_level)
Worker(get_backend()).serve()
