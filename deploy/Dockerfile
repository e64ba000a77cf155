# A learner's server, for Kubernetes. From the repository's root:
#   docker build -f deploy/Dockerfile -t YOUR_REGISTRY/purgatory-lab:1 .
FROM python:3.13-slim

COPY pyproject.toml constraints.txt README.md /course/
COPY purgatory_lab /course/purgatory_lab
COPY notebooks /course/notebooks
COPY exercises /course/exercises
COPY solutions /course/solutions
RUN pip install --no-cache-dir --constraint /course/constraints.txt /course jupyterhub \
    && useradd --create-home --uid 1000 jovyan

ENV JUPYTER_PATH=/course/purgatory_lab/cli/lab_settings
ENV JUPYTER_CONFIG_PATH=$JUPYTER_PATH
USER 1000
WORKDIR /home/jovyan
CMD ["jupyterhub-singleuser"]
