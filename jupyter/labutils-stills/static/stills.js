// A widget lives in the kernel that made it, and JupyterLab shows an error for one that is gone. This shows the still
// that labutils stores beside it. It only draws: the notebook's outputs stay as they are.
// It is written in the form of a prebuilt extension, and needs no build step.
(() => {
  const WIDGET = "application/vnd.jupyter.widget-view+json";
  const STILL = "text/html";
  const EITHER = "application/vnd.labutils.widget-or-still"; // the name of a renderer; no output holds it
  const ADVICE = " Run the cell to make it live.";
  let shared; // the packages that JupyterLab lends to its extensions

  const borrow = async (name) => (await Object.values(shared[name])[0].get())();

  const rendererClass = (Panel) =>
    class WidgetOrStill extends Panel {
      #rendermime;
      #session;
      #output;
      #id;
      #wasLive;

      constructor(rendermime, session) {
        super();
        this.#rendermime = rendermime;
        this.#session = session;
        const { kernelChanged, statusChanged, connectionStatusChanged, iopubMessage } = session;
        for (const signal of [kernelChanged, statusChanged, connectionStatusChanged, iopubMessage]) {
          // A signal comes just before the change to the kernel's widgets that it tells of.
          signal.connect(() => setTimeout(() => this.#draw()), this);
        }
      }

      async renderModel(output) {
        this.#output = output;
        this.#id = output.data[WIDGET].model_id;
        this.#wasLive = undefined;
        await this.#draw();
      }

      async #draw() {
        if (this.isDisposed) return;
        const kernel = this.#session.session?.kernel;
        const isLive = kernel?.connectionStatus === "connected" && kernel.hasComm(this.#id);
        if (isLive === this.#wasLive) return;
        this.#wasLive = isLive;
        await (isLive ? this.#drawWidget() : this.#drawStill());
      }

      async #drawWidget() {
        const renderer = this.#rendermime.createRenderer(WIDGET);
        renderer.hide(); // until it holds the widget, it says "Loading widget..."
        renderer.onChildAdded = () => this.#showOnly(renderer);
        this.addWidget(renderer);
        // It blanks the id of a widget that it stops showing, so it gets a copy.
        await renderer.renderModel({ data: structuredClone(this.#output.data) });
      }

      async #drawStill() {
        const renderer = this.#rendermime.createRenderer(STILL);
        this.addWidget(renderer);
        this.#showOnly(renderer);
        await renderer.renderModel(this.#output);
        (renderer.node.querySelector("blockquote p") ?? renderer.node).append(ADVICE); // a still opens with a notice
      }

      #showOnly(renderer) {
        if (renderer.isDisposed) return;
        for (const other of [...this.widgets]) if (other !== renderer) other.dispose();
        renderer.show();
      }
    };

  // The widgets' own extension replaces its renderer whenever a notebook connects, so ours is chosen ahead of it.
  // That holds in an untrusted notebook too: a live widget comes from the kernel, and a still is sanitised as usual.
  function preferStills({ content: { rendermime }, sessionContext }, Renderer) {
    const createRenderer = () => new Renderer(rendermime, sessionContext);
    rendermime.addFactory({ safe: true, mimeTypes: [EITHER], createRenderer });
    const usual = rendermime.preferredMimeType.bind(rendermime);
    rendermime.preferredMimeType = (data, safe) => (data[WIDGET] && data[STILL] ? EITHER : usual(data, safe));
  }

  window._JUPYTERLAB ??= {};
  window._JUPYTERLAB["labutils-stills"] = {
    init: (packages) => void (shared = packages),
    async get() {
      const Renderer = rendererClass((await borrow("@lumino/widgets")).Panel);
      const activate = ({ docRegistry }) =>
        void docRegistry.addWidgetExtension("Notebook", { createNew: (panel) => preferStills(panel, Renderer) });
      return () => ({ __esModule: true, default: { id: "labutils-stills:renderer", autoStart: true, activate } });
    },
  };
})();
