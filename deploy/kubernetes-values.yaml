# For JupyterHub's own Helm chart. See docs/hosting.md, which says what to add with --set.
hub:
  config:
    JupyterHub:
      authenticator_class: shared-password
    Authenticator:
      allow_all: true
proxy:
  service:
    type: ClusterIP # put your own ingress, with TLS, in front of it
singleuser:
  image:
    name: purgatory-lab
    tag: "1"
  cmd:
    - sh
    - -c
    - purgatory-lab init ~/workspace && exec jupyterhub-singleuser
  defaultUrl: /lab/tree/workspace/notebooks/00_start_here.ipynb
  memory:
    guarantee: 1G
    limit: 2G
  cpu:
    guarantee: 0.25
    limit: 2
  storage:
    capacity: 1Gi
cull:
  enabled: true
  timeout: 7200
