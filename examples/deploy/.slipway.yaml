targets:
  # Every overlay is a target, and its directory names the cluster.
  - path: apps/*/overlays/{cluster}
  # Of two rules for one directory the later holds. A changed Job is deleted and created again, so it runs again.
  - path: apps/migrate/overlays/{cluster}
    strategy: force-replace
