# A scale set that you manage. Its own model says how to make and join a machine.
clusters:
  - name: lab
    context: kubernetes-admin@lab
    pools:
      - name: workers
        kind: scaleset
        scaleSet: /subscriptions/00000000-0000-0000-0000-000000000000/resourceGroups/lab-nodes/providers/Microsoft.Compute/virtualMachineScaleSets/workers
        min: 3
        image:
          gallery: /subscriptions/00000000-0000-0000-0000-000000000000/resourceGroups/lab-images/providers/Microsoft.Compute/galleries/nodes/images/ubuntu-kubeadm/versions/1.4.0
        labels:
          example.com/tier: general
