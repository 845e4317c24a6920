# Standalone VMs as the workers of a kubeadm cluster. Replace every ID and the SSH key.
#
#   fleettui --config kubeadm.yaml create lab/workers --count 6 --dry-run
clusters:
  - name: lab
    context: kubernetes-admin@lab
    pools:
      - name: workers
        kind: vms
        count: 6
        min: 2
        resourceGroup: /subscriptions/00000000-0000-0000-0000-000000000000/resourceGroups/lab-nodes
        regions:
          - region: westeurope
            subnet: /subscriptions/00000000-0000-0000-0000-000000000000/resourceGroups/lab-network/providers/Microsoft.Network/virtualNetworks/lab/subnets/nodes
        sizes: [Standard_D4s_v5, Standard_D8s_v5]
        zones: ["1", "2", "3"]
        image:
          # With no version, the pool follows the gallery's latest.
          gallery: /subscriptions/00000000-0000-0000-0000-000000000000/resourceGroups/lab-images/providers/Microsoft.Compute/galleries/nodes/images/ubuntu-kubeadm
        osDisk: {sizeGB: 128, type: Premium_LRS}
        securityType: TrustedLaunch
        sshKeys:
          - ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA
        labels:
          example.com/tier: general
        tags:
          team: platform
        cloudInit:
          file: join.cloud-init.yaml
