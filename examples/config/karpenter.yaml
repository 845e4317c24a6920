# Karpenter's pools need no config, and what it tags can be swept as it is.
# This rule also lets a sweep take NICs that were left without its tags.
clusters:
  - name: prod
    orphans:
      - resourceGroup: MC_prod_prod_eastus2
        name: aks-general-*
