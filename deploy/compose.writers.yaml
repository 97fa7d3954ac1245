# Makes compose.yaml three writers and a spare. docs/deploy.md says how to start and update them.
x-writers: &writers
  TABWATCH_WRITERS: ${TABWATCH_WRITERS:-3}

# Up to 50 s for a writer's shards to move, and 5 s for the drain.
x-grace: &grace 60s

services:
  replica-1:
    environment: *writers
    stop_grace_period: *grace

  replica-2:
    environment: *writers
    stop_grace_period: *grace

  replica-3:
    extends: { file: compose.yaml, service: replica-1 }
    stop_grace_period: *grace
    environment:
      <<: *writers
      TABWATCH_ADVERTISE_URL: http://replica-3:7420

  replica-4:
    extends: { file: compose.yaml, service: replica-1 }
    stop_grace_period: *grace
    environment:
      <<: *writers
      TABWATCH_ADVERTISE_URL: http://replica-4:7420

  proxy:
    environment:
      REPLICA_3: replica-3:7420
      REPLICA_4: replica-4:7420
    # Two for each of the 45,000 tabs that three writers take.
    ulimits:
      nofile: 131072
