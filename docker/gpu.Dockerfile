# docker build -f docker/gpu.Dockerfile -t gpukselect:gpu .
# The CUDA libraries come as wheels, and `docker run --gpus all` mounts the host's driver.
FROM python:3.12-slim

# Use cuda12 with a driver older than 580, a V100, a P100 or a GTX 10.
# Use cuml-cuda13,dask-cuda for RAPIDS.
ARG EXTRAS=cuda13,dask
ENV NVIDIA_DRIVER_CAPABILITIES=compute,utility

COPY pyproject.toml README.md /src/
COPY gpukselect /src/gpukselect
RUN pip install --no-cache-dir "/src[${EXTRAS}]" && useradd --create-home --uid 1000 user

USER 1000
WORKDIR /home/user
ENTRYPOINT ["gpukselect"]
CMD ["info"]
