// Lets a lab start anywhere. It describes the notebook to the kernel before each cell, so that the kernel can set
// the lab up to that point, and adds the Restart section button. Neither changes a cell's text.
// It is written in the form of a prebuilt extension and needs no build step.
(() => {
  const PATIENCE_MS = 400;
  const UNSEEN = { store_history: false, stop_on_error: false, allow_stdin: false };
  let shared; // the packages that JupyterLab lends to its extensions

  const borrow = async (name) => (await Object.values(shared[name])[0].get())();
  const pause = () => new Promise((resolve) => setTimeout(resolve, PATIENCE_MS));

  function describe({ content: notebook, sessionContext }, typingIn = "") {
    const code = [...notebook.model.cells].filter(({ type }) => type === "code");
    const cells = code.map(({ id, sharedModel }) => [id, sharedModel.getSource()]);
    if (!cells.some(([, source]) => source.includes("start_lab("))) return false;
    const facts = JSON.stringify([cells, typingIn]); // arrays of strings are the same in Python
    const call = `__import__("labutils.ui.catching_up").ui.catching_up.describe(*${facts})`;
    // If this is interrupted, the cell that waits behind it must be stopped too. A silent request would not do that.
    sessionContext.session?.kernel?.requestExecute({ ...UNSEEN, code: call, stop_on_error: true });
    return true;
  }

  // Tab can complete a table's name only once the lab is set up, and a learner types before they run.
  function describeOnFirstKey(panel) {
    const { content: notebook, sessionContext } = panel;
    let isFresh = true;
    sessionContext.kernelChanged.connect(() => (isFresh = true));
    sessionContext.statusChanged.connect((_, status) => (isFresh ||= status.endsWith("restarting")));
    const onKey = ({ key }) => {
      const cell = notebook.activeCell?.model;
      if (!isFresh || notebook.mode !== "edit" || (key.length > 1 && key !== "Tab")) return;
      if (!cell.sharedModel.getSource().startsWith("%%tsql")) return;
      isFresh = false;
      describe(panel, cell.id);
    };
    notebook.node.addEventListener("keydown", onKey, true);
  }

  const titleOf = ({ model }) =>
    model.type === "markdown" ? model.sharedModel.getSource().match(/^## (.+)/)?.[1] : undefined;

  function activeSection({ widgets, activeCellIndex }) {
    const start = widgets.findLastIndex((cell, at) => at <= activeCellIndex && titleOf(cell));
    if (start < 0) throw new Error("Click a cell in the section that you want to restart.");
    const next = widgets.findIndex((cell, at) => at > start && titleOf(cell));
    return { start, title: titleOf(widgets[start]), cells: widgets.slice(start, next < 0 ? undefined : next) };
  }

  // After an interrupt the kernel throws away whatever is waiting, so nothing that matters is sent until it answers.
  async function idleKernel(sessionContext) {
    await sessionContext.ready;
    if (!sessionContext.session?.kernel) await sessionContext.startKernel();
    const kernel = sessionContext.session.kernel;
    const ask = () => kernel.requestExecute({ ...UNSEEN, code: "", silent: true }).done;
    for (let asked = ask(); ; ) {
      const reply = await Promise.race([asked, pause()]);
      if (reply?.content.status === "ok") return kernel;
      if (reply) asked = ask();
      else if (!["starting", "restarting", "autorestarting"].includes(kernel.status)) await kernel.interrupt();
    }
  }

  async function restartSection(panel) {
    const notebook = panel.content;
    const { start, title, cells } = activeSection(notebook);
    const kernel = await idleKernel(panel.sessionContext);
    if (!describe(panel)) throw new Error("This notebook is not one of the labs.");
    const code = `get_ipython().run_line_magic("section", ${JSON.stringify(title)})`;
    const { content: reply } = await kernel.requestExecute({ ...UNSEEN, code }).done;
    if (reply.status !== "ok") throw new Error(reply.evalue || "The section was not restarted.");
    for (const { model } of cells) if (model.type === "code") model.clearExecution();
    notebook.activeCellIndex = start;
    await notebook.scrollToItem(start, "start");
    notebook.activeCell.node.focus({ preventScroll: true });
    return `Back at the start of ${title}${title.endsWith("?") ? "" : "."}`;
  }

  const plugin = ({ INotebookTracker, NotebookActions }) => ({
    id: "labutils-sections:restart",
    autoStart: true,
    requires: [INotebookTracker],
    activate({ commands }, notebooks) {
      notebooks.widgetAdded.connect((_, panel) => describeOnFirstKey(panel));
      NotebookActions.executionScheduled.connect((_, { notebook }) => {
        const panel = notebooks.find(({ content }) => content === notebook);
        if (panel) describe(panel);
      });
      const notify = (type, message) =>
        commands.execute("apputils:notify", { type, message, options: { autoClose: 5000 } });
      let restarting; // a second click would interrupt the first
      commands.addCommand("labutils:restart-section", {
        label: "Restart section",
        caption: "Put the workspace back as it was at the start of this section",
        execute: () =>
          (restarting ??= restartSection(notebooks.currentWidget)
            .then(
              (message) => notify("success", message),
              (error) => notify("warning", error.message),
            )
            .finally(() => (restarting = undefined))),
      });
    },
  });

  window._JUPYTERLAB ??= {};
  window._JUPYTERLAB["labutils-sections"] = {
    init: (packages) => void (shared = packages),
    async get() {
      const notebook = await borrow("@jupyterlab/notebook");
      return () => ({ __esModule: true, default: plugin(notebook) });
    },
  };
})();
