# A GitHub Actions workflow that checks the fleet each night. Copy it to .github/workflows/.
# The runner needs fleettui, az and kubelogin. The identity needs roles/viewer.json and rbac/viewer.yaml.
#
# A step fails with exit code 4 if it finds a row, and with 1 if its answer is incomplete.
name: Nightly fleet check

on:
  schedule:
    - cron: "17 5 * * *"
  workflow_dispatch:

permissions:
  id-token: write

jobs:
  check:
    runs-on: self-hosted
    defaults:
      run:
        shell: bash # sets pipefail, so tee keeps fleettui's exit code
    env:
      CLUSTER: prod
      RESOURCE_GROUP: prod
    steps:
      - uses: azure/login@v2
        with:
          client-id: ${{ secrets.AZURE_CLIENT_ID }}
          tenant-id: ${{ secrets.AZURE_TENANT_ID }}
          subscription-id: ${{ secrets.AZURE_SUBSCRIPTION_ID }}

      - name: Get the kubeconfig
        run: |
          az aks get-credentials --resource-group "$RESOURCE_GROUP" --name "$CLUSTER" --overwrite-existing
          kubelogin convert-kubeconfig -l azurecli

      - name: No problem is a warning or worse
        run: fleettui get problems --readonly --cluster "$CLUSTER" --filter 'severity>=warning' --expect-none --timeout 2m -o markdown | tee -a "$GITHUB_STEP_SUMMARY"

      - name: Every machine is up to date
        if: ${{ !cancelled() }}
        run: fleettui get machines --readonly --cluster "$CLUSTER" --filter 'up-to-date=no' --expect-none --timeout 2m -o markdown | tee -a "$GITHUB_STEP_SUMMARY"

      - name: Nothing has leaked
        if: ${{ !cancelled() }}
        run: fleettui get orphans --readonly --cluster "$CLUSTER" --filter 'verdict=orphan' --expect-none --timeout 2m -o name
