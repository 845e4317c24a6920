# GPU VMs in two other regions, joining an AKS cluster in eastus2. Replace every ID and the
# SSH key. Each subnet must be peered with the cluster's network, and the cluster needs
# aks-join.yaml applied once; the plan names whatever is missing.
#
#   fleettui --config aks-gpu.yaml create prod/gpu --count 8 --keep-trying 2h
clusters:
  - name: prod
    pools:
      - name: gpu
        kind: vms
        resourceGroup: /subscriptions/00000000-0000-0000-0000-000000000000/resourceGroups/prod-gpu
        regions:
          - region: westus3
            subnet: /subscriptions/00000000-0000-0000-0000-000000000000/resourceGroups/prod-network/providers/Microsoft.Network/virtualNetworks/gpu-westus3/subnets/nodes
          - region: swedencentral
            subnet: /subscriptions/00000000-0000-0000-0000-000000000000/resourceGroups/prod-network/providers/Microsoft.Network/virtualNetworks/gpu-swedencentral/subnets/nodes
        sizes: [Standard_NC24ads_A100_v4]
        image:
          gallery: /subscriptions/00000000-0000-0000-0000-000000000000/resourceGroups/prod-images/providers/Microsoft.Compute/galleries/nodes/images/ubuntu-kubeadm-gpu
        osDisk: {sizeGB: 256, type: Premium_LRS}
        sshKeys:
          - ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA
        # fleettui adds kubernetes.azure.com/managed=false, without which Azure's cloud
        # provider would delete these Nodes, and fleettui.io/pool=gpu.
        labels:
          example.com/accelerator: a100
        taints:
          - nvidia.com/gpu=present:NoSchedule
        cloudInit:
          file: join.cloud-init.yaml
