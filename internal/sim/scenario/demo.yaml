# The fleet behind --demo: something to mend in each cluster, and every job done within a minute.
# Pools that fleettui rolls itself are small, since a surge of 10% takes up to eleven rounds.
seed: 7
subscription: 11111111-2222-3333-4444-555555555555
azure: {createLatency: 2s, deleteLatency: 500ms, graphLag: 1s, nicReservation: 10s, volumeLatency: 300ms, noticePeriod: 4s, noEmptyPages: true}

clusters:
  - name: prod-eus2
    context: prod-eus2
    location: eastus2
    churn: 3s
    subnets:
      - {name: nodes, prefixLength: 23}
      - {name: burst, prefixLength: 26} # Nearly full, of NICs that Karpenter leaked.
    pools:
      - {name: apps, kind: aks-machines, count: 11, size: Standard_D4s_v5, zones: [1, 2, 3], outdated: true, age: 41d,
         boot: {median: 700ms, sigma: 0.1, ready: 200ms}}
      - {name: burst, kind: karpenter, count: 12, size: Standard_D8as_v5, zones: [1, 2, 3], subnet: burst, age: 2d, disruptionBudget: 25%}
      - {name: gpu, kind: vms, count: 4, size: Standard_NC24ads_A100_v4, location: southcentralus, age: 9d,
         image: "microsoft-dsvm:ubuntu-hpc:2404", taints: ["nvidia.com/gpu=present:NoSchedule"], boot: {sigma: 0.3, ready: 1s}}
      - {name: system, kind: aks-scaleset, system: true, count: 3, size: Standard_D4ds_v5, zones: [1, 2, 3], age: 16d}
      - {name: web, kind: aks-scaleset, count: 84, size: Standard_D8ds_v5, zones: [1, 2, 3], age: 16d, notReady: 1, stopped: 1, noNode: 1}
    leakedNICs:
      - {count: 40, origin: karpenter, pool: burst, subnet: burst, age: 6h}
      - {count: 3, origin: untagged, pool: loadtest, subnet: burst, age: 12d}
      - {count: 2, origin: private-endpoint, pool: registry, subnet: burst, age: 90d}
    maintenance:
      - name: aksManagedNodeOSUpgradeSchedule
        properties:
          maintenanceWindow: {schedule: {weekly: {intervalWeeks: 1, dayOfWeek: Saturday}}, startTime: "02:00", durationHours: 6, utcOffset: "-05:00"}
    workloads:
      - {name: kube-proxy, namespace: kube-system, kind: daemonset, tolerate: ["*"], cpu: 100m, memory: 128Mi}
      - {name: coredns, namespace: kube-system, pool: system, replicas: 3, cpu: 500m, memory: 512Mi, budget: {maxUnavailable: 1}}
      - {name: checkout, namespace: shop, pool: apps, replicas: 16, cpu: 700m, memory: 2Gi, stopDelay: 300ms, budget: {maxUnavailable: 25%}}
      - {name: catalog, namespace: shop, pool: apps, replicas: 20, cpu: 400m, memory: 1Gi, budget: {maxUnavailable: 25%}}
      - {name: storefront, namespace: shop, pool: web, replicas: 130, cpu: 2, memory: 5Gi}
      - {name: thumbnailer, namespace: media, pool: burst, replicas: 20, cpu: 3, memory: 6Gi}
      - {name: ranker, namespace: ml, pool: gpu, replicas: 3, cpu: 12, memory: 96Gi, gpus: 1, tolerate: [nvidia.com/gpu]}

  - name: prod-weu
    context: prod-weu
    subscription: 22222222-3333-4444-5555-666666666666
    location: westeurope
    churn: 4s
    subnets: [{name: nodes, prefixLength: 23}]
    pools:
      - {name: api, kind: aks-scaleset, count: 12, size: Standard_D8ds_v5, zones: [1, 2, 3], outdated: true, age: 55d}
      - {name: batch, kind: aks-scaleset, count: 48, size: Standard_F8s_v2, spot: true, autoscaled: true, min: 10, max: 100, age: 7h}
      - {name: data, kind: aks-machines, count: 3, size: Standard_E8s_v5, zones: [1, 2, 3], outdated: true, age: 62d, boot: {median: 700ms}}
      # An old size that is worth leaving. Its pods select it by a label, which a copy of the pool has too.
      - {name: search, kind: aks-vms, count: 18, size: Standard_E4s_v3, zones: [1, 2, 3], age: 13d, labels: {workload: search}, boot: {median: 700ms}}
      - {name: system, kind: aks-scaleset, system: true, count: 3, size: Standard_D4ds_v5, zones: [1, 2, 3], age: 13d}
    autoscaler: # The spot quota is spent, so six of the reports have no node.
      backoff:
        - {pool: batch, code: OperationNotAllowed,
           message: "Operation could not be completed as it results in exceeding approved LowPriorityCores quota. Current Limit: 384, Current Usage: 384, Additional Required: 48"}
    workloads:
      - {name: kube-proxy, namespace: kube-system, kind: daemonset, tolerate: ["*"], cpu: 100m, memory: 128Mi}
      - {name: coredns, namespace: kube-system, pool: system, replicas: 3, cpu: 500m, memory: 512Mi, budget: {maxUnavailable: 1}}
      - {name: gateway, namespace: shop, pool: api, replicas: 24, cpu: 2, memory: 6Gi, budget: {maxUnavailable: 25%}}
      - {name: reports, namespace: batch, pool: batch, replicas: 54, cpu: 6, memory: 9Gi, tolerate: [kubernetes.azure.com/scalesetpriority]}
      - {name: indexer, namespace: search, nodeSelector: {workload: search}, replicas: 24, cpu: 1, memory: 11Gi}
      - {name: postgres, namespace: data, kind: statefulset, pool: data, replicas: 2, cpu: 2, memory: 24Gi, volume: {}, budget: {maxUnavailable: 1}}
      # This budget lets no pod go, so a drain of its node blocks.
      - {name: kafka, namespace: data, kind: statefulset, pool: data, replicas: 1, cpu: 3, memory: 20Gi, volume: {}, budget: {minAvailable: 1}}

  - name: staging
    context: staging
    subscription: 33333333-4444-5555-6666-777777777777
    location: westus3
    churn: 5s
    subnets: [{name: nodes, prefixLength: 24}]
    pools:
      - {name: ci, kind: scaleset, count: 3, size: Standard_D8s_v5, zones: [1, 2], outdated: true, age: 33d, boot: {median: 700ms}}
      - {name: edge, kind: vms, count: 8, size: Standard_D2s_v5, zones: [1, 2, 3], age: 5d, noNode: 1, noVM: 1}
      - {name: legacy, kind: foreign, owner: cluster-api, count: 4, size: Standard_D4s_v3, age: 140d}
      - {name: preview, kind: karpenter, count: 6, size: Standard_D4as_v5, zones: [1, 2, 3], outdated: true, age: 24d, disruptionBudget: 50%}
      - {name: system, kind: aks-scaleset, system: true, count: 2, size: Standard_D4ds_v5, age: 20d}
    workloads:
      - {name: kube-proxy, namespace: kube-system, kind: daemonset, tolerate: ["*"], cpu: 100m, memory: 128Mi}
      - {name: coredns, namespace: kube-system, pool: system, replicas: 2, cpu: 500m, memory: 512Mi, budget: {maxUnavailable: 1}}
      - {name: runner, namespace: ci, pool: ci, replicas: 4, cpu: 3, memory: 8Gi}
      - {name: proxy, namespace: edge, pool: edge, replicas: 6, cpu: 500m, memory: 1Gi}
      - {name: review-app, namespace: preview, pool: preview, replicas: 12, cpu: 1, memory: 3Gi}

  - name: tools # It has no kubeconfig context, and is reached through AKS with the Azure login.
    direct: true
    entra: true
    version: "1.32" # Two minor versions behind the rest.
    subscription: 33333333-4444-5555-6666-777777777777
    location: westus3
    pools:
      - {name: system, kind: aks-scaleset, system: true, count: 3, size: Standard_D4ds_v5, zones: [1, 2, 3], age: 11d}
    workloads:
      - {name: kube-proxy, namespace: kube-system, kind: daemonset, tolerate: ["*"], cpu: 100m, memory: 128Mi}
      - {name: coredns, namespace: kube-system, pool: system, replicas: 2, cpu: 500m, memory: 512Mi, budget: {maxUnavailable: 1}}

quotas:
  - {name: cores, limit: 4000}
  - {name: lowPriorityCores, location: westeurope, limit: 384}
  - {name: lowPriorityCores, limit: 1000}
  - {name: Standard_D4s_v5, limit: 1200} # Room for 200 more in apps.
  - {name: Standard_D8ds_v5, limit: 1000}
  - {name: Standard_NC24ads_A100_v4, limit: 144}
  - {name: "*", limit: 350}

stockouts:
  - {size: Standard_D4s_v5, location: eastus2, zone: 2, left: 40}

# Why machines are unwell: a host failure, a person's deallocation, a failed bootstrap and a coming reboot.
health:
  - {pool: web, machine: 81, type: availabilitystatuses, properties: {availabilityState: Unavailable, previousAvailabilityState: Available, occurredTime: 41m}}
  - {pool: web, machine: 81, type: resourceannotations, properties: {annotationName: VirtualMachineHostCrashed, context: Platform Initiated, category: Unplanned,
     reason: The Virtual Machine has unexpectedly crashed due to the underlying host server experiencing a software failure or due to a failed hardware component., occurredTime: 41m}}
  - {pool: web, machine: 82, type: resourceannotations, properties: {annotationName: VirtualMachineDeallocationInitiated, context: Customer Initiated,
     reason: The Virtual Machine is stopping and deallocating as requested by an authorized user or process., occurredTime: 41m}}
activity:
  - {pool: web, machine: 82, row: {caller: dana@example.com, eventTimestamp: 41m, status: {value: Succeeded},
     operationName: {value: Microsoft.Compute/virtualMachineScaleSets/virtualMachines/deallocate/action}}}
events:
  - {pool: web, machine: 81, reason: NodeRebootStart, message: Node auto-repair is initiating a reboot action due to NotReady status persisting for more than 5 minutes.}
failures:
  - {pool: web, machine: 83, code: VMExtensionProvisioningError,
     message: "VM has reported a failure when processing extension 'vmssCSE'. Error message: Enable failed: failed to execute command: command terminated with exit status=50"}
conditions:
  - {pool: search, machine: 0, type: VMEventScheduled, reason: VMEventScheduled, message: "Reboot Scheduled: {time}. EventId: 6f1d2c3b-0a4e-4b7f-9c58-2e7d1a9b3c40", in: 15m}
