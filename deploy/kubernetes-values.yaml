# For JupyterHub's own Helm chart. See docs/hosting.md, which says what to give with it.
hub:
  config:
    JupyterHub:
      authenticator_class: "null" # replaced below. The chart's own default lets anyone in
  extraConfig:
    # make_passwords.py writes the passwords. With none, nobody can log in.
    own-password: |
      import secrets

      from jupyterhub.auth import Authenticator
      from traitlets import Dict


      class OwnPassword(Authenticator):
          passwords = Dict(config=True)

          async def authenticate(self, handler, data):
              name = self.normalize_username(data["username"])
              own = self.passwords.get(name)
              if own and secrets.compare_digest(str(own).encode(), data["password"].encode()):
                  return name
              return None


      c.JupyterHub.authenticator_class = OwnPassword
      c.OwnPassword.allow_all = True  # all who have a password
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
    - purgatory-lab init ~/workspace; exec jupyterhub-singleuser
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
