# An AKS pool in Machines mode. AKS keeps no template for it, so config gives one.
clusters:
  - name: prod
    pools:
      - name: apps
        kind: aks-machines
        count: 30
        min: 6
        sizes: [Standard_D16s_v5, Standard_D16as_v5]
        zones: ["1", "2", "3"]
        kubernetesVersion: "1.30"
        image:
          # With no version, the pool follows AKS's latest.
          aks: AKSUbuntu-2204gen2containerd
        maxPods: 110
        osDisk: {sizeGB: 128, type: Managed}
        labels:
          team: web
        taints:
          - dedicated=web:NoSchedule
        tags:
          cost-centre: "0420"
