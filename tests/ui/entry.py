"""What AppTest runs in place of the server."""

import app

app.main()
