# Cluster API and Gardener pools can be cordoned and drained, but only their owner changes them.
# With the management cluster's context, a sweep can tell which VMs it still claims.
clusters:
  - name: edge
    context: edge-admin@edge
    managementContext: management
