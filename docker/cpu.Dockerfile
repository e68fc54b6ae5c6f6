# docker build -f docker/cpu.Dockerfile -t gpukselect:cpu .
FROM python:3.12-slim

COPY pyproject.toml README.md /src/
COPY gpukselect /src/gpukselect
RUN pip install --no-cache-dir "/src[dask]" && useradd --create-home --uid 1000 user

USER 1000
WORKDIR /home/user
ENTRYPOINT ["gpukselect"]
CMD ["demo"]
