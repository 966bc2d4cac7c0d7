// What the workbook's widgets need from the page. labutils/ui/upload.py is the other end of an upload.
// It imports nothing, so it is written in the form of a prebuilt extension and needs no build step.
(() => {
  // ipywidgets' own FileUpload sends a file as one message, and the server silently drops any over 10 MiB.
  const PART_BYTES = 4 * 2 ** 20;
  const UPLOAD = "labutils-upload-";
  let sent = 0;

  /** Gives a widget a custom message, and waits until the kernel has dealt with it. */
  function tell(kernel, widget, content, bytes) {
    const header = {
      msg_id: `${kernel.clientId}-upload-${sent++}`,
      msg_type: "comm_msg",
      session: kernel.clientId,
      username: kernel.username,
      date: new Date().toISOString(),
      version: "5.3",
    };
    const body = { comm_id: widget, data: { method: "custom", content } };
    const message = { channel: "shell", header, parent_header: {}, metadata: {}, content: body, buffers: [bytes] };
    return kernel.sendShellMessage(message).done;
  }

  async function upload(kernel, widget, files) {
    for (const [number, file] of files.entries()) {
      const { name, size } = file;
      for (let start = 0; start === 0 || start < size; start += PART_BYTES) {
        const bytes = await file.slice(start, start + PART_BYTES).arrayBuffer();
        await tell(kernel, widget, { name, size, start, number, files: files.length }, bytes);
      }
    }
  }

  const plugin = {
    id: "labutils-widgets:controls",
    autoStart: true,
    activate({ commands, shell }) {
      const warn = (message) => commands.execute("apputils:notify", { type: "error", message, options: { autoClose: 8000 } });
      let uploads = Promise.resolve(); // one at a time, so that their parts do not mix

      function chooseFiles(event) {
        const classes = [...(event.target.closest?.("button")?.classList ?? [])];
        const widget = classes.find((name) => name.startsWith(UPLOAD))?.slice(UPLOAD.length);
        const kernel = shell.currentWidget?.sessionContext?.session?.kernel;
        if (!widget || !kernel?.hasComm(widget)) return;
        event.stopPropagation();
        const input = Object.assign(document.createElement("input"), { type: "file", multiple: true });
        input.onchange = () => {
          uploads = uploads
            .then(() => upload(kernel, widget, [...input.files]))
            .catch((error) => warn(`The upload stopped, and that file was not saved. ${error.message}`));
        };
        input.click();
      }

      // The first click changes the list, so the second would land on a line that nobody chose.
      function ignoreSecondClick(event) {
        if (event.detail > 1 && event.target.closest?.(".labutils-list")) event.preventDefault();
      }

      document.addEventListener("click", chooseFiles, true);
      document.addEventListener("mousedown", ignoreSecondClick, true);
    },
  };

  window._JUPYTERLAB ??= {};
  window._JUPYTERLAB["labutils-widgets"] = {
    init() {},
    get: async () => () => ({ __esModule: true, default: plugin }),
  };
})();
