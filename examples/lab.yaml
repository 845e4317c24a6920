# A scenario for `make lab` and `fleettui sim serve`. docs/simulator.md describes the fields.
seed: 7
azure: {createLatency: 1s, nicReservation: 3s}
clusters:
  - name: prod
    context: lab
    pools:
      - {name: apps, kind: aks-machines, count: 12, zones: [1, 2, 3], outdated: true}
    leakedNICs: [{count: 20}]
    workloads: [{name: web, replicas: 24, budget: {maxUnavailable: 2}}]
stockouts: [{size: Standard_D4s_v5, zone: 2}]
