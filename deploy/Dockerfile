# A learner's server, for Kubernetes. From the repository's root:
#   docker build -f deploy/Dockerfile -t YOUR_REGISTRY/purgatory-lab:1 .
FROM python:3.13-slim

# It must be the major version that your chart runs.
ARG JUPYTERHUB="5.*"
COPY pyproject.toml constraints.txt README.md /course/
COPY purgatory_lab /course/purgatory_lab
COPY notebooks /course/notebooks
COPY exercises /course/exercises
COPY solutions /course/solutions
RUN pip install --no-cache-dir --constraint /course/constraints.txt /course \
    && pip install --no-cache-dir "jupyterhub==${JUPYTERHUB}" \
    && install -D /course/purgatory_lab/course/lab_settings/overrides.json \
        /usr/local/share/jupyter/lab/settings/overrides.json \
    && useradd --create-home --uid 1000 jovyan

USER 1000
WORKDIR /home/jovyan
CMD ["jupyterhub-singleuser"]
