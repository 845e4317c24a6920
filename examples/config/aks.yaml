# AKS scale-set and VM pools need no config. These settings narrow the view,
# guard one cluster and give another a maintenance window.
azure:
  subscriptions:
    - 00000000-0000-0000-0000-000000000000
clusters:
  - name: prod
    context: prod-admin
    id: /subscriptions/00000000-0000-0000-0000-000000000000/resourceGroups/prod/providers/Microsoft.ContainerService/managedClusters/prod-eus2
    readonly: true
  - name: staging
    windows:
      - every: week
        day: saturday
        start: "22:00"
        duration: 6h
        utcOffset: "-05:00"
        except:
          - {from: 2026-12-19, to: 2027-01-03}
columns: [label:team, tag:cost-centre]
repair:
  unhealthyFor: 15m
  maxUnhealthy: 20%
