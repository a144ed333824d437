apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: shop
namePrefix: shop-
resources: [web.yaml]
replicas: [{name: web, count: 5}]
labels: [{pairs: {app: web}, includeSelectors: true}]
configMapGenerator: [{name: settings, literals: [colour=blue]}]
