apiVersion: v1
kind: ConfigMap
metadata: {name: greeting}
data:
  word: {{ .Values.word | quote }}
