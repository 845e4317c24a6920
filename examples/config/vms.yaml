# Standalone spot VMs, from whichever of two regions has them. ../vms has whole join set-ups.
clusters:
  - name: lab
    context: kubernetes-admin@lab
    pools:
      - name: batch
        kind: vms
        resourceGroup: /subscriptions/00000000-0000-0000-0000-000000000000/resourceGroups/lab-nodes
        regions:
          - region: westeurope
            subnet: /subscriptions/00000000-0000-0000-0000-000000000000/resourceGroups/lab-network/providers/Microsoft.Network/virtualNetworks/west/subnets/nodes
          - region: northeurope
            subnet: /subscriptions/00000000-0000-0000-0000-000000000000/resourceGroups/lab-network/providers/Microsoft.Network/virtualNetworks/north/subnets/nodes
        sizes: [Standard_D8s_v5]
        spot: true
        onDemand: true
        image:
          gallery: /subscriptions/00000000-0000-0000-0000-000000000000/resourceGroups/lab-images/providers/Microsoft.Compute/galleries/nodes/images/ubuntu-kubeadm
        sshKeys:
          - ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA
        cloudInit:
          inline: |
            #cloud-config
            runcmd:
              - echo 'KUBELET_EXTRA_ARGS=--provider-id={{.ProviderID}} --node-labels={{.Labels}}' > /etc/default/kubelet
              - kubeadm join {{.Endpoint}} --token {{.Token}} --discovery-token-ca-cert-hash {{.CACertHash}}
