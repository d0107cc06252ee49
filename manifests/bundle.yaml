name: myapp
namespace: myapp
description: "An example application: two web servers, and a controller that watches Greeting objects."
versions:
  1.1.0:
    upgradeNotes: myapp-server has a new port, 8083, for metrics.
  1.2.0:
    upgradeNotes: myapp-repo-server gets a more specific selector, so its Deployment is replaced. Its old pods serve until the new ones are ready.
    components:
      status:
        enabled: false
        needs: [main]
